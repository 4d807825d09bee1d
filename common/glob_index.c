/*
 * A tree of names. Each pattern hangs on the node of its base, filed under the bytes that its next
 * name starts with, so that a path meets only the patterns that begin as it does.
 */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/shortcuts.h"
#include "common/glob_names.h"

enum {
	LONGEST_START = 63,
};

/*
 * The pairs of neighbouring bytes in a text, hashed. A path can match only a pattern whose pairs it
 * has. That rules out most of those that start with a star, which no tree can sort.
 */
struct pairs {
	uint64_t bits[4];
};

struct entry {
	const char *rest;
	const void *value;
	struct pairs pairs;
};

struct glob_index {
	GHashTable *children; /* name -> struct glob_index */
	GArray *entries;      /* those whose next name starts with a star, or that have none */
	GHashTable *by_start; /* the others: start -> struct glob_index, which has only entries */
	uint64_t start_lengths;
};

struct glob_index *glob_index_new(void)
{
	return g_new0(struct glob_index, 1);
}

void glob_index_free(struct glob_index *index)
{
	if (!index)
		return;
	g_clear_pointer(&index->children, g_hash_table_unref);
	g_clear_pointer(&index->by_start, g_hash_table_unref);
	g_clear_pointer(&index->entries, g_array_unref);
	g_free(index);
}

/* Keys end at a slash too, so a name can be looked up where it stands in its path. */
static guint name_hash(const void *key)
{
	guint hash = 5381;

	for (const char *at = key; !at_name_end(at); at++)
		hash = hash * 33 + (unsigned char)*at;
	return hash;
}

static gboolean name_equal(const void *key_a, const void *key_b)
{
	const char *a = key_a, *b = key_b;

	while (!at_name_end(a) && *a == *b)
		a++, b++;
	return at_name_end(a) && at_name_end(b);
}

static struct glob_index *node_in(GHashTable **table, const char *name, size_t length)
{
	g_autofree char *key = g_strndup(name, length);

	if (!*table)
		*table = g_hash_table_new_full(name_hash, name_equal, g_free,
					       (GDestroyNotify)glob_index_free);

	struct glob_index *node = g_hash_table_lookup(*table, key);

	if (!node) {
		node = glob_index_new();
		g_hash_table_insert(*table, g_steal_pointer(&key), node);
	}
	return node;
}

static void add_pair(struct pairs *pairs, const char *at)
{
	uint8_t hash = (uint8_t)(at[0] * 37 + at[1]);

	pairs->bits[hash / 64] |= UINT64_C(1) << hash % 64;
}

static struct pairs pairs_of_path(const char *path)
{
	struct pairs pairs = { 0 };

	for (; *path; path++)
		add_pair(&pairs, path);
	return pairs;
}

/* Only those of plain bytes within a name. */
static struct pairs pairs_of_pattern(const char *glob)
{
	struct pairs pairs = { 0 };

	for (; *glob; glob++)
		if (glob[0] == '\\' && glob[1])
			glob++;
		else if (strcspn(glob, "*\\/") >= 2)
			add_pair(&pairs, glob);
	return pairs;
}

static bool has_all(const struct pairs *has, const struct pairs *wanted)
{
	uint64_t missing = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(has->bits); i++)
		missing |= wanted->bits[i] & ~has->bits[i];
	return !missing;
}

void glob_index_add(struct glob_index *index, const char *glob, const void *value)
{
	struct entry entry = { .value = value };
	g_autofree char *base = glob_base(glob, &entry.rest);
	size_t start = *entry.rest ? MIN(strcspn(entry.rest + 1, "*\\"), LONGEST_START) : 0;

	for (const char *at = first_name(base); *at; at = next_name(at))
		index = node_in(&index->children, at + 1, strcspn(at + 1, "/"));
	if (start) {
		index->start_lengths |= UINT64_C(1) << start;
		index = node_in(&index->by_start, entry.rest + 1, start);
	}
	if (shortcuts_are_on())
		entry.pairs = pairs_of_pattern(entry.rest);
	if (!index->entries)
		index->entries = g_array_new(FALSE, FALSE, sizeof(entry));
	g_array_append_val(index->entries, entry);
}

static void try_entries(const struct glob_index *node, const char *at, const struct pairs *pairs,
			void (*visit)(const void *value, void *data), void *data)
{
	for (guint i = 0; node && node->entries && i < node->entries->len; i++) {
		const struct entry *entry = &g_array_index(node->entries, struct entry, i);

		if (has_all(pairs, &entry->pairs) && glob_match_names(entry->rest, at))
			visit(entry->value, data);
	}
}

void glob_index_match(const struct glob_index *index, const char *path,
		      void (*visit)(const void *value, void *data), void *data)
{
	if (*path != '/')
		return;

	struct pairs pairs = pairs_of_path(path);

	for (const char *at = first_name(path); index; at = next_name(at)) {
		char start[LONGEST_START + 1];

		try_entries(index, at, &pairs, visit, data);
		if (!*at)
			return;
		for (size_t length = 1; length <= LONGEST_START && index->start_lengths >> length &&
					!at_name_end(at + length);
		     length++) {
			start[length - 1] = at[length];
			start[length] = '\0';
			if (index->start_lengths >> length & 1)
				try_entries(g_hash_table_lookup(index->by_start, start), at, &pairs,
					    visit, data);
		}
		index = index->children ? g_hash_table_lookup(index->children, at + 1) : NULL;
	}
}

static void note_match(const void *value, void *found)
{
	*(bool *)found = true;
}

bool glob_index_has_match(const struct glob_index *index, const char *path)
{
	bool found = false;

	glob_index_match(index, path, note_match, &found);
	return found;
}
