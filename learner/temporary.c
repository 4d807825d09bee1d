/*
 * Names that are made up anew each time: locks, files written to be renamed, and names with a pid.
 */
#include <stdlib.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "learner/widen.h"

enum {
	SHORTEST_STEM = 3,
	RANDOM_LETTERS = 6, /* as mkstemp has it */
	/*
	 * A shell names a file by its own pid, and a child that it starts a little later makes it.
	 */
	MOST_PIDS_BETWEEN = 500,
};

/*
 * The length of the name of the lasting file that @use is named after, as a.json is for
 * a.json.lock.
 */
static size_t stem_of_sibling(const struct widener *w, const struct use *use)
{
	g_autofree char *stem = g_strdup(use->path);
	size_t directory = (size_t)(path_name(use->path) - use->path);

	for (size_t end = directory + SHORTEST_STEM; end < strlen(use->path); end++) {
		if (g_ascii_isalnum(use->path[end]) && !streq(use->renamed_to, stem))
			continue;
		stem[end] = '\0';

		const struct use *sibling = usage_find(w->usage, stem);

		if (sibling && !sibling->removed && (sibling->needs & 1U << RULE_WRITE))
			return end - directory;
		stem[end] = use->path[end];
	}
	return 0;
}

/* The length of what comes before the part of @name that looks made up, or 0 if none does. */
static size_t stem_before_random_part(const char *name, bool exclusive)
{
	size_t length = strlen(name);

	for (size_t start = 0; start < length;) {
		const char *word = name + start;
		size_t size = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
		size_t lower = strspn(word, G_CSET_a_2_z);

		if (start >= SHORTEST_STEM && size > 0 &&
		    (strcspn(word, G_CSET_DIGITS) < size || (exclusive && size >= RANDOM_LETTERS)))
			return start;
		/* tmpk3_x9a2b, sedXb12Qz: the random part follows the stem without a break. */
		if (size >= SHORTEST_STEM + RANDOM_LETTERS && (exclusive || lower < size))
			return start + SHORTEST_STEM;
		if (lower && lower < size && g_ascii_isdigit(word[lower]))
			return start + lower;
		start += size + 1;
	}
	return 0;
}

struct bystanders {
	const struct widener *widener;
	const char *glob;
	bool found;
};

static void check_existing(const char *path, void *data)
{
	struct bystanders *bystanders = data;
	const struct use *use = usage_find(bystanders->widener->usage, path);

	bystanders->found |= !use || !(use->needs & 1U << RULE_WRITE);
}

static void check_sensitive(const struct sensitive *row, const char *glob, void *data)
{
	struct bystanders *bystanders = data;
	g_autofree char *base = glob_base(glob, NULL);

	bystanders->found |= glob_match(bystanders->glob, base);
}

/* Whether the pattern would also hand over a file that has nothing to do with it. */
static bool has_bystanders(const struct widener *w, const char *glob, const char *directory)
{
	struct bystanders bystanders = { w, glob };

	glob_expand(glob, check_existing, &bystanders);
	sensitive_each_within(w->sensitive, directory, check_sensitive, &bystanders);
	return bystanders.found;
}

static char *pattern_for(const struct widener *w, const char *path, size_t stem)
{
	g_autofree char *start = g_strndup(path, (size_t)(path_name(path) - path) + stem);
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *glob = glob_join(start, "*");
	void *verdict;

	if (stem < SHORTEST_STEM)
		return NULL;
	if (!g_hash_table_lookup_extended(w->facts, glob, NULL, &verdict)) {
		verdict = GINT_TO_POINTER(has_bystanders(w, glob, directory));
		g_hash_table_insert(w->facts, g_strdup(glob), verdict);
	}
	return verdict ? NULL : g_steal_pointer(&glob);
}

static size_t stem_before_pid(const char *name, int pid)
{
	for (const char *at = name; *(at += strcspn(at, G_CSET_DIGITS));) {
		char *end;
		long number = strtol(at, &end, 10);

		if (*at != '0' && end - at > 1 && number <= pid && number > pid - MOST_PIDS_BETWEEN)
			return (size_t)(at - name);
		at = end;
	}
	return 0;
}

/* For what is kept, the name alone must show it: tmp.Xy3kQz, or run-9f86d081. */
static size_t stem_before_plainly_random_part(const char *name)
{
	g_autoptr(GRegex) regex = g_regex_new(
		"[._-]\\K(?=[[:alnum:]]{6,}(?:\\.\\w{1,4})?$)"
		"(?:[[:alnum:]]*?(?:\\d[[:alpha:]]+\\d|[a-z\\d][A-Z]|[A-Z]{2}[a-z\\d]|\\d[[:alpha:]]{2}))",
		G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int start = 0;

	if (g_regex_match(regex, name, 0, &match))
		g_match_info_fetch_pos(match, 0, &start, NULL);
	return (size_t)start;
}

char *widen_temporary_name(const struct widener *w, const struct use *use)
{
	const char *name = path_name(use->path);

	if (!use->created)
		return NULL;
	if (!use->removed)
		return pattern_for(w, use->path, stem_before_pid(name, use->pid))
			       ?: pattern_for(w, use->path, stem_before_plainly_random_part(name));
	return pattern_for(w, use->path, stem_of_sibling(w, use))
		       ?: pattern_for(w, use->path, stem_before_random_part(name, use->exclusive));
}
