#include "agenttrace/glob.h"

#include <fts.h>

static bool at_name_end(const char *at)
{
	return !*at || *at == '/';
}

/* Patterns and paths are read name by name, with the cursor on the slash before a name. */
static const char *next_name(const char *at)
{
	return strchrnul(at + 1, '/');
}

static bool at_double_star(const char *at)
{
	return at[0] && at[1] == '*' && at[2] == '*' && at_name_end(at + 3);
}

static const char *first_name(const char *path)
{
	return streq(path, "/") ? "" : path;
}

/* Only the latest star is ever retried, which is enough, and keeps the time quadratic. */
static bool name_matches(const char *glob, const char *name)
{
	const char *retry_glob = NULL, *retry_name = NULL;

	while (!at_name_end(name)) {
		const char *literal = glob + (glob[0] == '\\' && glob[1]);

		if (*glob == '*') {
			retry_glob = ++glob;
			retry_name = name;
		} else if (*literal == *name) {
			glob = literal + 1;
			name++;
		} else if (retry_glob) {
			glob = retry_glob;
			name = ++retry_name;
		} else {
			return false;
		}
	}
	return at_name_end(glob + strspn(glob, "*"));
}

/* The same method, one level up: names for bytes, and two stars for one. */
static bool names_match(const char *glob, const char *path)
{
	const char *retry_glob = NULL, *retry_path = NULL;

	while (*path) {
		if (at_double_star(glob)) {
			retry_glob = glob = next_name(glob);
			retry_path = path;
			if (!*glob)
				return true;
		} else if (*glob && name_matches(glob + 1, path + 1)) {
			glob = next_name(glob);
			path = next_name(path);
		} else if (retry_glob) {
			glob = retry_glob;
			path = retry_path = next_name(retry_path);
		} else {
			return false;
		}
	}
	while (at_double_star(glob))
		glob = next_name(glob);
	return !*glob;
}

bool glob_match(const char *glob, const char *path)
{
	return *path == '/' && names_match(first_name(glob), first_name(path));
}

bool glob_reaches_below(const char *glob, const char *folder)
{
	glob = first_name(glob);
	for (const char *at = first_name(folder); *at; at = next_name(at)) {
		if (at_double_star(glob))
			return true;
		if (!*glob || !name_matches(glob + 1, at + 1))
			return false;
		glob = next_name(glob);
	}
	return *glob;
}

bool glob_is_tree(const char *glob)
{
	return g_str_has_suffix(glob, "/**");
}

static const char *first_star(const char *glob)
{
	for (; *glob && *glob != '*'; glob++)
		glob += glob[0] == '\\' && glob[1];
	return glob;
}

bool glob_is_literal(const char *glob)
{
	return !*first_star(glob);
}

char *glob_quote(const char *literal)
{
	GString *out = g_string_new(NULL);

	for (; *literal; literal++) {
		if (*literal == '*' || *literal == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *literal);
	}
	return g_string_free(out, FALSE);
}

char *glob_base(const char *glob, const char **ret_rest)
{
	const char *end = first_star(glob);
	GString *base = g_string_new(NULL);

	while (end > glob && !at_name_end(end))
		end--;
	for (const char *at = glob; at < end; at++) {
		at += at[0] == '\\' && at[1];
		g_string_append_c(base, *at);
	}
	if (!base->len)
		g_string_append_c(base, '/');
	if (ret_rest)
		*ret_rest = end;
	return g_string_free(base, FALSE);
}

char *glob_join(const char *base, const char *rest)
{
	g_autofree char *quoted = glob_quote(*rest ? first_name(base) : base);

	return g_strconcat(quoted, rest, NULL);
}

void glob_expand(const char *glob, void (*visit)(const char *path, void *data), void *data)
{
	g_autofree char *base = glob_base(glob, NULL);
	FTS *tree =
		fts_open((char *[]){ base, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS)
			continue;
		if (glob_match(glob, entry->fts_path))
			visit(entry->fts_path, data);
		if (!glob_reaches_below(glob, entry->fts_path))
			fts_set(tree, entry, FTS_SKIP);
	}
	fts_close(tree);
}

static void note_match(const char *path, void *found)
{
	*(bool *)found = true;
}

bool glob_exists(const char *glob)
{
	bool found = false;

	glob_expand(glob, note_match, &found);
	return found;
}

/* A tree of names. Each pattern hangs on the node of its base. */
struct glob_index {
	GHashTable *children; /* name -> struct glob_index */
	GArray *entries;
};

struct entry {
	const char *rest;
	const void *value;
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

static struct glob_index *child_for(struct glob_index *node, const char *name)
{
	if (!node->children)
		node->children = g_hash_table_new_full(name_hash, name_equal, g_free,
						       (GDestroyNotify)glob_index_free);

	struct glob_index *child = g_hash_table_lookup(node->children, name);

	if (!child) {
		child = glob_index_new();
		g_hash_table_insert(node->children, g_strndup(name, strcspn(name, "/")), child);
	}
	return child;
}

void glob_index_add(struct glob_index *index, const char *glob, const void *value)
{
	struct entry entry = { .value = value };
	g_autofree char *base = glob_base(glob, &entry.rest);

	for (const char *at = first_name(base); *at; at = next_name(at))
		index = child_for(index, at + 1);
	if (!index->entries)
		index->entries = g_array_new(FALSE, FALSE, sizeof(entry));
	g_array_append_val(index->entries, entry);
}

void glob_index_match(const struct glob_index *index, const char *path,
		      void (*visit)(const void *value, void *data), void *data)
{
	if (*path != '/')
		return;
	for (const char *at = first_name(path); index; at = next_name(at)) {
		for (guint i = 0; index->entries && i < index->entries->len; i++) {
			const struct entry *entry = &g_array_index(index->entries, struct entry, i);

			if (names_match(entry->rest, at))
				visit(entry->value, data);
		}
		if (!*at || !index->children)
			return;
		index = g_hash_table_lookup(index->children, at + 1);
	}
}
