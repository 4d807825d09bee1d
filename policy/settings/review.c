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
	{ "never", IS_EXCEPTED },
};

/* One version of a file. */
struct version {
	GPtrArray *entries;
	GHashTable *present; /* its entries, as a set */
	GHashTable *keys;
};

struct comparison {
	GHashTable *regexes; /* by fact, compiled when first needed */
	const struct settings_file *file;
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

/* The words of the line are: keys NAME LEAVE VALUE KEY... */
static bool lists_key(const struct comparison *comparison, const struct fact *fact, const char *key)
{
	return streq(fact->words[1], comparison->file->keys) &&
	       packs_any_matches(fact->words + 4, key);
}

static bool is_watched_key(const struct comparison *comparison, const char *key)
{
	const GPtrArray *facts = packs_facts(FACT_KEYS);

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (streq(fact->words[2], "watched") && lists_key(comparison, fact, key))
			return true;
	return false;
}

/* @pattern is a key, with a star where @entry's value goes. */
static bool has_needed_key(const struct comparison *comparison, const char *pattern,
			   const struct entry *entry)
{
	g_autoptr(GString) key = g_string_new(pattern);

	g_string_replace(key, "*", entry->value, 1);
	return g_hash_table_contains(comparison->after.keys, key->str);
}

static bool takes_value(const struct comparison *comparison, const struct fact *fact,
			const struct entry *entry)
{
	if (streq(fact->words[2], "needs"))
		return has_needed_key(comparison, fact->words[3], entry);

	if (!g_hash_table_contains(comparison->regexes, fact)) {
		g_autofree char *whole = g_strdup_printf("(?s)\\A(?:%s)\\z", fact->words[3]);
		GRegex *regex = packs_regex(whole, NULL);

		if (!regex)
			return false;
		g_hash_table_insert(comparison->regexes, (void *)fact, regex);
	}
	return g_regex_match(g_hash_table_lookup(comparison->regexes, fact), entry->value, 0, NULL);
}

static unsigned rights_of(const struct comparison *comparison, const struct entry *entry)
{
	const GPtrArray *facts = packs_facts(FACT_KEYS);
	unsigned rights = 0;

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (lists_key(comparison, fact, entry->key) && takes_value(comparison, fact, entry))
			FOR_EACH(leave, leaves)
				rights |= streq(leave->word, fact->words[2]) ? leave->rights : 0;
	return rights & IS_EXCEPTED ? rights & MAY_REMOVE : rights;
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

/* Its program would then fall back on something else: git takes a remote's name for a path. */
static const struct entry *lost_watched_key(const struct comparison *comparison)
{
	FOR_EACH_PTR(const struct entry, entry, comparison->before.entries)
		if (!g_hash_table_contains(comparison->after.keys, entry->key) &&
		    is_watched_key(comparison, entry->key))
			return entry;
	return NULL;
}

static void look_for_objection(struct comparison *comparison)
{
	const struct version *before = &comparison->before, *after = &comparison->after;
	g_autoptr(GPtrArray) old = fixed_entries(comparison, before, after, MAY_REMOVE);
	g_autoptr(GPtrArray) new = fixed_entries(comparison, after, before, MAY_ADD);
	const struct entry *added = first_missing(new, before);
	const struct entry *culprit = added ?: first_missing(old, after) ?: lost_watched_key(comparison);

	if (culprit) {
		report(&comparison->review, REVIEW_OBJECTION, added ? "sets" : "removes",
		       culprit->key, NULL);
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

static void note_changes(struct comparison *comparison)
{
	const struct version *before = &comparison->before, *after = &comparison->after;

	FOR_EACH_PTR(const struct entry, entry, after->entries) {
		if (g_hash_table_contains(before->present, entry) ||
		    !(rights_of(comparison, entry) & IS_NOTED))
			continue;

		bool redirects = g_hash_table_contains(before->keys, entry->key) &&
				 is_watched_key(comparison, entry->key);

		report(&comparison->review, redirects ? REVIEW_REDIRECTED : REVIEW_NOTED,
		       redirects ? "changes" : "adds", entry->key, entry->value);
	}
	FOR_EACH_PTR(const struct entry, entry, before->entries)
		if (!g_hash_table_contains(after->keys, entry->key) &&
		    (rights_of(comparison, entry) & IS_NOTED))
			report(&comparison->review, REVIEW_NOTED, "removes", entry->key,
			       entry->value);
}

struct review settings_review(const struct settings_file *file, GBytes *before, GBytes *after)
{
	g_autoptr(GHashTable) regexes =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_regex_unref);
	struct comparison comparison = { regexes,
					 file,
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
	if (comparison.review.outcome == REVIEW_HARMLESS)
		note_changes(&comparison);
	version_clear(&comparison.before);
	version_clear(&comparison.after);
	return comparison.review;
}
