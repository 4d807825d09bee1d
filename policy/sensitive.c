#include "agenttrace/policy/sensitive.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"

static const struct {
	enum fact_kind fact;
	enum sensitivity kind;
} meanings[] = {
	{ FACT_SECRET, SENSITIVE_SECRET },
	{ FACT_SECRET_SETTINGS, SENSITIVE_SECRET },
	{ FACT_PROJECT_SECRET, SENSITIVE_PROJECT_SECRET },
	{ FACT_INSTALLED, SENSITIVE_RUNS_LATER },
	{ FACT_RUNS_LATER, SENSITIVE_RUNS_LATER },
	{ FACT_SETTINGS, SENSITIVE_RUNS_LATER },
	{ FACT_SECRET_SETTINGS, SENSITIVE_RUNS_LATER },
	{ FACT_CACHE, SENSITIVE_CACHE },
	{ FACT_WAY_OUT, SENSITIVE_WAY_OUT },
	{ FACT_SWAP, SENSITIVE_SWAPPED },
	{ FACT_SAVES, SENSITIVE_SAVED },
	{ FACT_CHECKED, SENSITIVE_CHECKED },
	{ FACT_SERVICE, SENSITIVE_SERVICE },
	{ FACT_DIVIDED, SENSITIVE_DIVIDED },
	{ FACT_LOG, SENSITIVE_LOG },
	{ FACT_TRANSCRIPT, SENSITIVE_TRANSCRIPT },
};

struct bound_row {
	struct sensitive row;
	char *real_glob; /* past symlinks; NULL if that is the same */
	char glob[];
};

struct sensitive_set {
	GPtrArray *rows;
	struct glob_index *by_kind[SENSITIVE_OURS + 1];
};

static void bound_row_free(void *data)
{
	g_free(((struct bound_row *)data)->real_glob);
	g_free(data);
}

static void add_row(struct sensitive_set *set, struct sensitive row, const char *glob)
{
	struct bound_row *bound = g_malloc0(sizeof(*bound) + strlen(glob) + 1);
	const char *rest;
	g_autofree char *base = glob_base(glob, &rest);
	g_autofree char *real = path_resolve(base, NULL, NULL);

	bound->row = row;
	bound->row.glob = memcpy(bound->glob, glob, strlen(glob) + 1);
	g_ptr_array_add(set->rows, bound);
	glob_index_add(set->by_kind[row.kind], bound->glob, &bound->row);
	/* ~/.ssh may be a link into a dotfiles directory, and the keys are no less secret there. */
	if (real && !streq(real, base) && !path_is_within(real, "/dev")) {
		bound->real_glob = glob_join(real, rest);
		glob_index_add(set->by_kind[row.kind], bound->real_glob, &bound->row);
	}
}

static void add_fact(struct sensitive_set *set, struct places *places, const struct fact *fact,
		     enum sensitivity kind)
{
	g_autoptr(GPtrArray) globs = places_expand(places, fact->words[1], WHEREVER_IT_MAY_BE);

	FOR_EACH_PTR(const char, glob, globs)
		add_row(set,
			(struct sensitive){ kind, NULL, fact->words[2], fact->words + 3,
					    fact->pack->name,
					    g_str_has_prefix(fact->words[1], "$PROJECT") },
			glob);
}

static void add_unchecked(struct sensitive_set *set, struct places *places)
{
	const GPtrArray *facts = packs_facts(FACT_UNCHECKED);

	FOR_EACH_PTR(const struct fact, fact, facts)
		for (char **pattern = fact->words + 1; *pattern; pattern++) {
			g_autoptr(GPtrArray) globs =
				places_expand(places, *pattern, WHEREVER_IT_MAY_BE);

			FOR_EACH_PTR(const char, glob, globs)
				add_row(set,
					(struct sensitive){ SENSITIVE_UNCHECKED,
							    .pack = fact->pack->name },
					glob);
		}
}

/* A "checked" pattern that itself names an unchecked tree, such as node_modules, holds there. */
static void find_checked_in_packages(struct sensitive_set *set)
{
	for (guint i = 0, count = set->rows->len; i < count; i++) {
		struct sensitive row = ((struct bound_row *)set->rows->pdata[i])->row;

		if (row.kind == SENSITIVE_CHECKED && g_str_has_prefix(row.glob, "/**/") &&
		    sensitive_find(set, SENSITIVE_UNCHECKED, row.glob)) {
			row.kind = SENSITIVE_IN_PACKAGES;
			add_row(set, row, row.glob);
		}
	}
}

static void add_ours(struct sensitive_set *set, const char *directory, const char *what)
{
	g_autofree char *glob = glob_join(directory, "/**");

	add_row(set, (struct sensitive){ SENSITIVE_OURS, .what = what }, glob);
}

struct sensitive_set *sensitive_set_new(const struct dirs *dirs)
{
	struct sensitive_set *set = g_new0(struct sensitive_set, 1);
	g_autoptr(Places) places = places_new(dirs, NULL);

	set->rows = g_ptr_array_new_with_free_func(bound_row_free);
	FOR_EACH(index, set->by_kind)
		*index = glob_index_new();
	FOR_EACH(meaning, meanings) {
		const GPtrArray *facts = packs_facts(meaning->fact);

		FOR_EACH_PTR(const struct fact, fact, facts)
			add_fact(set, places, fact, meaning->kind);
	}
	add_unchecked(set, places);
	find_checked_in_packages(set);
	add_ours(set, dirs->state, "agenttrace's records");
	add_ours(set, dirs->config, "agenttrace's profiles");
	return set;
}

void sensitive_set_free(struct sensitive_set *set)
{
	if (!set)
		return;
	FOR_EACH(index, set->by_kind)
		glob_index_free(*index);
	g_ptr_array_unref(set->rows);
	g_free(set);
}

static void keep_last(const void *row, void *found)
{
	*(const void **)found = row;
}

const struct sensitive *sensitive_find(const struct sensitive_set *set, enum sensitivity kind,
				       const char *path)
{
	const void *found = NULL;

	/* An abstract socket's name is a path behind an @. */
	glob_index_match(set->by_kind[kind], path + (*path == '@'), keep_last, &found);
	return found;
}

bool sensitive_holds_secrets(const struct sensitive_set *set, const char *path)
{
	return sensitive_find(set, SENSITIVE_SECRET, path) ||
	       sensitive_find(set, SENSITIVE_PROJECT_SECRET, path);
}

bool sensitive_is_draft(const struct sensitive_set *set, const char *path)
{
	FOR_EACH_PTR(const struct bound_row, bound, set->rows) {
		if (bound->row.kind != SENSITIVE_SAVED)
			continue;

		const char *file = bound->real_glob ?: bound->glob;
		g_autofree char *draft = packs_draft_of(file, bound->row.users[1]);

		if (glob_match(draft, path) ||
		    (!bound->row.is_in_project && glob_match(file, path)))
			return true;
	}
	return false;
}

const char *sensitive_as_project_secret(const char *path)
{
	const GPtrArray *facts = packs_facts(FACT_PROJECT_SECRET);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		g_autofree char *glob =
			g_strconcat("/**", fact->words[1] + strlen("$PROJECT"), NULL);

		if (glob_match(glob, path))
			return fact->words[2];
	}
	return NULL;
}

void sensitive_each_within(const struct sensitive_set *set, const char *directory,
			   void (*visit)(const struct sensitive *row, const char *glob, void *data),
			   void *data)
{
	FOR_EACH_PTR(const struct bound_row, bound, set->rows) {
		const char *globs[] = { bound->glob, bound->real_glob };

		FOR_EACH(glob, globs)
			if (*glob &&
			    (glob_reaches_below(*glob, directory) || glob_match(*glob, directory)))
				visit(&bound->row, *glob, data);
	}
}

bool sensitive_is_used_by(const struct sensitive *row, const char *program)
{
	return row->users && packs_any_matches(row->users, program);
}
