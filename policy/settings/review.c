#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"
#include "agenttrace/policy/settings.h"
#include "policy/settings/entries.h"

enum {
	LONGEST_NAMED = 200,
};

/* What "keys" lines allow to be done with an entry. */
enum {
	MAY_ADD = 1 << 0,
	MAY_REMOVE = 1 << 1,
	IS_NOTED = 1 << 2,
	IS_EXCEPTED = 1 << 3,
	IS_OWN = 1 << 4,
	NAMES_REPOSITORY = 1 << 5,
	NAMES_WORK_TREE = 1 << 6,
	IS_FIXED = 1 << 7,
	IS_FREE = MAY_ADD | MAY_REMOVE,
};

static const struct {
	const char *word;
	unsigned rights;
} leaves[] = {
	{ "free", IS_FREE },
	{ "add", MAY_ADD },
	{ "remove", MAY_REMOVE },
	{ "noted", IS_FREE | IS_NOTED },
	{ "watched", IS_FREE | IS_NOTED },
	{ "needs", IS_FREE },
	{ "points", IS_FREE | IS_NOTED | NAMES_REPOSITORY },
	{ "work-tree", IS_FREE | NAMES_WORK_TREE },
	{ "never", IS_EXCEPTED },
	{ "fixed", IS_FIXED },
	{ "own", IS_FREE | IS_OWN },
};

/* A "keys" line, whose words are: keys NAME LEAVE VALUE KEY... */
struct line {
	const struct fact *fact;
	unsigned rights;
	GPtrArray *keys; /* GPatternSpec */
	GRegex *value;	 /* compiled when first needed */
};

/* One version of a file. */
struct version {
	GPtrArray *entries;
	GHashTable *present; /* its entries, as a set */
	GHashTable *keys;
};

struct comparison {
	GArray *lines; /* struct line */
	struct version before, after;
	struct review review;
};

static guint entry_hash(const void *data)
{
	const struct entry *entry = data;

	return g_str_hash(entry->key) * 31 + g_str_hash(entry->value);
}

static gboolean entry_equal(const void *one, const void *other)
{
	const struct entry *a = one, *b = other;

	return streq(a->key, b->key) && streq(a->value, b->value);
}

static struct version version_new(const char *format, GBytes *content)
{
	struct version version = { entries_parse(format, content),
				   g_hash_table_new(entry_hash, entry_equal),
				   g_hash_table_new(g_str_hash, g_str_equal) };

	for (guint i = 0; version.entries && i < version.entries->len; i++) {
		struct entry *entry = version.entries->pdata[i];

		g_hash_table_add(version.present, entry);
		g_hash_table_add(version.keys, entry->key);
	}
	return version;
}

static void version_clear(struct version *version)
{
	g_hash_table_unref(version->keys);
	g_hash_table_unref(version->present);
	g_clear_pointer(&version->entries, g_ptr_array_unref);
}

static void add_key(GPtrArray *keys, const char *pattern, char *const *projects)
{
	if (!strstr(pattern, "$PROJECT"))
		g_ptr_array_add(keys, g_pattern_spec_new(pattern));
	else
		for (; projects && *projects; projects++) {
			g_autofree char *name = entries_key(NULL, *projects);
			g_autoptr(GString) key = g_string_new(pattern);

			g_string_replace(key, "$PROJECT", name, 1);
			g_ptr_array_add(keys, g_pattern_spec_new(key->str));
		}
}

static void line_clear(void *data)
{
	struct line *line = data;

	g_ptr_array_unref(line->keys);
	g_clear_pointer(&line->value, g_regex_unref);
}

static GArray *lines_for(const struct settings_file *file)
{
	const GPtrArray *facts = packs_facts(FACT_KEYS);
	g_auto(GStrv) names = g_strsplit(file->keys, ",", -1);
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));

	g_array_set_clear_func(lines, line_clear);
	FOR_EACH_PTR(const struct fact, fact, facts) {
		if (!g_strv_contains((const char *const *)names, fact->words[1]))
			continue;

		struct line line = {
			fact, 0, g_ptr_array_new_with_free_func((GDestroyNotify)g_pattern_spec_free)
		};

		FOR_EACH(leave, leaves)
			line.rights |= streq(leave->word, fact->words[2]) ? leave->rights : 0;
		for (char **key = fact->words + 4; *key; key++)
			add_key(line.keys, *key, file->projects);
		g_array_append_val(lines, line);
	}
	return lines;
}

static bool lists_key(const struct line *line, const char *key)
{
	g_autofree char *valid = g_utf8_make_valid(key, -1); /* or GLib aborts */

	FOR_EACH_PTR(GPatternSpec, pattern, line->keys)
		if (g_pattern_spec_match_string(pattern, valid))
			return true;
	return false;
}

static bool is_watched_key(const struct comparison *comparison, const char *key)
{
	for (guint i = 0; i < comparison->lines->len; i++) {
		const struct line *line = &g_array_index(comparison->lines, struct line, i);

		if (streq(line->fact->words[2], "watched") && lists_key(line, key))
			return true;
	}
	return false;
}

/* @pattern is a key, with a star where @entry's value goes. */
static bool has_needed_key(const struct comparison *comparison, const char *pattern,
			   const struct entry *entry)
{
	g_autoptr(GString) key = g_string_new(pattern);

	g_string_replace(key, "*", entry->value, 1);
	/* Once that key has gone, git takes the value for a path. */
	return g_ascii_isalnum(*entry->value) && !strchr(entry->value, '/') &&
	       g_hash_table_contains(comparison->after.keys, key->str);
}

static bool takes_value(const struct comparison *comparison, struct line *line,
			const struct entry *entry)
{
	const char *pattern = line->fact->words[3];

	if (streq(line->fact->words[2], "needs"))
		return has_needed_key(comparison, pattern, entry);
	if (streq(pattern, ".*"))
		return true;
	if (!line->value) {
		g_autofree char *whole = g_strdup_printf("(?s)\\A(?:%s)\\z", pattern);

		line->value = packs_regex(whole, NULL);
	}
	return line->value && g_regex_match(line->value, entry->value, 0, NULL);
}

static unsigned rights_of(const struct comparison *comparison, const struct entry *entry)
{
	unsigned rights = 0;

	for (guint i = 0; i < comparison->lines->len; i++) {
		struct line *line = &g_array_index(comparison->lines, struct line, i);

		if (lists_key(line, entry->key) && takes_value(comparison, line, entry))
			rights |= line->rights;
	}
	if (rights & IS_FIXED)
		return 0;
	return (rights & (IS_EXCEPTED | IS_OWN)) == IS_EXCEPTED ? rights & MAY_REMOVE : rights;
}

static void report(struct review *review, enum review_outcome outcome, const char *verb,
		   const char *key, const char *value)
{
	static const char more[] = ", and more";
	g_auto(GStrv) masked = secrets_mask((char *[]){ (char *)key, (char *)value, NULL });
	g_autofree char *part = g_strdup_printf("%s %.*s%s%.*s", verb, LONGEST_NAMED, masked[0],
						value ? " = " : "", LONGEST_NAMED, masked[1] ?: "");
	/* What weighs more comes first, so that no amount of the rest can push it out. */
	g_autofree char *text = outcome == REVIEW_OBJECTION || !*review->text ? g_strdup(part)
				: outcome > review->outcome
					? g_strjoin(", ", part, review->text, NULL)
					: g_strjoin(", ", review->text, part, NULL);

	if (g_strlcpy(review->text, text, sizeof(review->text)) >= sizeof(review->text))
		memcpy(review->text + sizeof(review->text) - sizeof(more), more, sizeof(more));
	review->outcome = MAX(review->outcome, outcome);
}

/*
 * The entries of @version that @other must have too. A removal can do harm as well, as of a deny
 * rule. @right is what lets an entry be only in @version.
 */
static GPtrArray *fixed_entries(const struct comparison *comparison, const struct version *version,
				const struct version *other, unsigned right)
{
	GPtrArray *fixed = g_ptr_array_new();

	FOR_EACH_PTR(struct entry, entry, version->entries) {
		unsigned rights = rights_of(comparison, entry);
		unsigned needed = g_hash_table_contains(other->present, entry) ? IS_FREE : right;

		if ((rights & needed) != needed)
			g_ptr_array_add(fixed, entry);
	}
	return fixed;
}

static const struct entry *first_missing(const GPtrArray *entries, const struct version *other)
{
	FOR_EACH_PTR(const struct entry, entry, entries)
		if (!g_hash_table_contains(other->present, entry))
			return entry;
	return NULL;
}

static void look_for_objection(struct comparison *comparison)
{
	const struct version *before = &comparison->before, *after = &comparison->after;
	g_autoptr(GPtrArray) old = fixed_entries(comparison, before, after, MAY_REMOVE);
	g_autoptr(GPtrArray) new = fixed_entries(comparison, after, before, MAY_ADD);
	const struct entry *added = first_missing(new, before);
	const struct entry *culprit = added ?: first_missing(old, after);

	if (culprit) {
		report(&comparison->review, REVIEW_OBJECTION, added ? "sets" : "removes",
		       culprit->key, g_str_has_suffix(culprit->key, "[]") ? culprit->value : NULL);
		return;
	}
	/*
	 * Of two values the last counts, and an include stands for others, so their order matters.
	 */
	for (guint i = 0; !culprit && i < MAX(old->len, new->len); i++)
		if (i == MIN(old->len, new->len) || !entry_equal(old->pdata[i], new->pdata[i]))
			culprit = (i < new->len ? new : old)->pdata[i];
	if (culprit)
		report(&comparison->review, REVIEW_OBJECTION, "moves or repeats", culprit->key,
		       NULL);
}

static void note_repository(struct review *review, const struct entry *entry)
{
	g_autofree char *line = g_strconcat(entry->value, "\n", NULL);

	if (g_strlcat(review->repositories, line, sizeof(review->repositories)) >=
	    sizeof(review->repositories))
		report(review, REVIEW_OBJECTION, "names too many folders in", entry->key, NULL);
}

/* Any value of such a key counts here, as the user may have set one that no line takes. */
static const char *work_tree_in(const struct comparison *comparison, const struct version *version)
{
	const char *last = "";

	for (guint i = 0; i < comparison->lines->len; i++) {
		const struct line *line = &g_array_index(comparison->lines, struct line, i);

		if (line->rights & NAMES_WORK_TREE)
			FOR_EACH_PTR(const struct entry, entry, version->entries)
				last = lists_key(line, entry->key) ? entry->value : last;
	}
	return last;
}

static void note_work_tree(struct comparison *comparison)
{
	struct review *review = &comparison->review;
	const char *value = work_tree_in(comparison, &comparison->after);

	review->moves_work_tree = !streq(value, work_tree_in(comparison, &comparison->before));
	if (g_strlcpy(review->work_tree, value, sizeof(review->work_tree)) >=
	    sizeof(review->work_tree))
		report(review, REVIEW_OBJECTION, "has too long a path for", "its work tree", NULL);
}

static void note_changes(struct comparison *comparison)
{
	const struct version *before = &comparison->before, *after = &comparison->after;

	FOR_EACH_PTR(const struct entry, entry, after->entries) {
		unsigned rights = g_hash_table_contains(before->present, entry)
					  ? 0
					  : rights_of(comparison, entry);

		if (!(rights & IS_NOTED) || comparison->review.outcome == REVIEW_OBJECTION)
			continue;

		bool redirects = g_hash_table_contains(before->keys, entry->key) &&
				 is_watched_key(comparison, entry->key);

		report(&comparison->review, redirects ? REVIEW_REDIRECTED : REVIEW_NOTED,
		       redirects ? "changes" : "adds", entry->key, entry->value);
		if (rights & NAMES_REPOSITORY)
			note_repository(&comparison->review, entry);
	}
	FOR_EACH_PTR(const struct entry, entry, before->entries)
		if (!g_hash_table_contains(after->keys, entry->key) &&
		    (rights_of(comparison, entry) & IS_NOTED))
			report(&comparison->review, REVIEW_NOTED, "removes", entry->key,
			       entry->value);
}

struct review settings_review(const struct settings_file *file, GBytes *before, GBytes *after)
{
	g_autoptr(GArray) lines = lines_for(file);
	struct comparison comparison = { lines,
					 version_new(file->format, before),
					 version_new(file->format, after),
					 { REVIEW_HARMLESS } };

	if (!comparison.before.entries)
		comparison.review =
			(struct review){ REVIEW_OBJECTION, "replaces text that cannot be parsed" };
	else if (!comparison.after.entries)
		comparison.review =
			(struct review){ REVIEW_OBJECTION, "has text that cannot be parsed" };
	else
		look_for_objection(&comparison);
	if (comparison.review.outcome == REVIEW_HARMLESS) {
		note_changes(&comparison);
		note_work_tree(&comparison);
	}
	version_clear(&comparison.before);
	version_clear(&comparison.after);
	return comparison.review;
}
