#include "policy/bind_guards.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/decide.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/project.h"
#include "policy/bind_packs.h"

static const char installed_software[] = "installed software";

/* What each kind of line forbids. */
static const struct guarding {
	enum fact_kind fact;
	enum rule_kind denies;
	bool masks;
} guardings[] = {
	{ FACT_SECRET, RULE_READ },
	{ FACT_SETTINGS, RULE_WRITE, true },
	{ FACT_SECRET_SETTINGS, RULE_WRITE, true },
	{ FACT_RUNS_LATER, RULE_WRITE },
	{ FACT_INSTALLED, RULE_WRITE },
	{ FACT_CACHE, RULE_WRITE },
	{ FACT_WAY_OUT, RULE_CONNECT },
	/* Or the user's own client would come to a socket that a session put there. */
	{ FACT_WAY_OUT, RULE_WRITE },
};

static struct rule guard_of(const struct fact *fact, enum rule_kind denies, bool masks)
{
	struct rule guard = rule_of_fact(fact, denies);

	guard.deny = true;
	guard.guards = fact->words[2];
	guard.masks = masks;
	guard.runs_later = fact->kind == FACT_RUNS_LATER;
	guard.is_shallow = fact->kind == FACT_INSTALLED || fact->kind == FACT_CACHE ||
			   fact->kind == FACT_WAY_OUT;
	return guard;
}

/* What a guard on something that runs later lets pass, if it lies in a work tree. */
static unsigned steps_in_work_tree(const struct fact *fact)
{
	if (fact->kind != FACT_RUNS_LATER)
		return 0;
	return BY_REVIEW | (streq(*fact->words, "tracked") ? SAVE_BIT(SAVE_CHECKOUT) : 0);
}

/* Then one rule, on the whole tool or environment, can lift the guard. */
static bool is_part_of_a_tool(const struct policy *policy, const char *pattern, const char *glob)
{
	g_autofree char *base =
		g_str_has_prefix(pattern, "$PATH_DIRS") ? glob_base(glob, NULL) : NULL;
	const struct rule *guard = base ? policy_guard_on(policy, RULE_WRITE, base) : NULL;

	return guard && guard->guards == installed_software;
}

/* Adds @plain wherever the variable of @fact leads, in @places, which are those of the work tree
 * @top. */
static void guard_what_is_named(struct policy *policy, struct places *places,
				const struct fact *fact, struct rule plain, const char *top,
				bool only_within)
{
	g_autoptr(GPtrArray) globs = places_expand(places, fact->words[1], WHEREVER_IT_MAY_BE);

	FOR_EACH_PTR(const char, glob, globs) {
		struct rule guard = plain;
		g_autofree char *base = glob_base(glob, NULL);
		bool is_anywhere = g_str_has_prefix(glob, "/**/");

		if (is_anywhere && top) {
			g_autofree char *pattern = g_strconcat("$PROJECT", glob, NULL);
			g_autofree char *below = glob_join(top, glob);

			guard.pattern = pattern;
			guard.is_shallow = true;
			guard.save_steps = BY_REVIEW | SAVE_BIT(SAVE_REMOVE);
			policy_add_binding(policy, policy_copy_rule(policy, &guard), below);
		} else if (path_is_within(base, top) && places_is_of_project(fact->words[1])) {
			guard.save_steps = steps_in_work_tree(fact);
			policy_bind_at(policy, guard, glob);
		} else if (!only_within && !value_is_too_wide(policy, fact->words[1], glob) &&
			   !is_part_of_a_tool(policy, fact->words[1], glob)) {
			policy_bind_at(policy, guard, glob);
		}
	}
}

static void add_guard(struct policy *policy, struct places *places, const struct fact *fact,
		      const struct guarding *guarding)
{
	const char *pattern = fact->words[1];
	struct rule guard = guard_of(fact, guarding->denies, guarding->masks);

	/* A name like docker.sock, in whichever directory, says nothing about a file. */
	if (fact->kind == FACT_WAY_OUT && guarding->denies != RULE_CONNECT &&
	    g_str_has_prefix(pattern, "/**/"))
		return;
	if (*pattern == '$' && guarding->denies == RULE_WRITE &&
	    !g_str_has_prefix(pattern, "$PROJECT")) {
		guard_what_is_named(policy, places, fact, guard, policy->dirs->project, false);
		return;
	}
	guard.save_steps = steps_in_work_tree(fact);
	policy_bind_everywhere(policy, places, guard, pattern);
}

static void keep_submodules(struct policy *policy, struct places *places, const char *top)
{
	g_autoptr(GPtrArray) globs = places_expand(places, "$SUBMODULES", WHERE_IT_IS);

	FOR_EACH_PTR(const char, glob, globs) {
		g_autofree char *work_tree = glob_base(glob, NULL);

		policy_keep_work_tree(policy, top, work_tree);
	}
}

static void guard_private_directories(struct policy *policy)
{
	struct rule guard = { RULE_READ, TARGET_PATH, true, .is_shallow = true,
			      .guards = "the private files of other profiles and projects" };
	g_autofree char *root = places_cache_root();
	g_autofree char *caches = glob_join(root, "/*");
	g_autofree char *temporary = places_tmp_pattern();

	policy_bind_at(policy, guard, caches);
	policy_bind_at(policy, guard, temporary);
}

/* A link that is there is then the user's own, and rules may follow it. */
static void guard_against_symlinks(struct policy *policy, struct places *places,
				   const struct fact *fact)
{
	struct rule guard = rule_of_fact(fact, RULE_WRITE);

	guard.deny = guard.only_symlinks = true;
	guard.guards = "a name that rules follow if it is a symlink";
	for (char **pattern = fact->words + 1; *pattern; pattern++) {
		g_autoptr(GPtrArray) globs = places_expand(places, *pattern, WHEREVER_IT_MAY_BE);

		FOR_EACH_PTR(const char, glob, globs) {
			g_autofree char *path = glob_base(glob, NULL);
			g_autofree char *parent = g_path_get_dirname(path);
			g_autofree char *real_parent = path_resolve(parent, NULL, NULL);
			g_autofree char *real =
				g_build_filename(real_parent ?: parent, path_name(path), NULL);
			g_autofree char *real_glob = glob_quote(real);

			policy_bind_at(policy, guard, real_glob);
		}
	}
}

static void forbid_symlinks(struct policy *policy, struct places *places, const struct fact *fact)
{
	struct rule guard = rule_of_fact(fact, RULE_WRITE);

	guard.deny = guard.only_symlinks = true;
	guard.guards = "your own tools would write through a symlink there";
	for (char **pattern = fact->words + 1; *pattern; pattern++)
		policy_bind_everywhere(policy, places, guard, *pattern);
}

/*
 * What a toolchain's pack lets run stays as it is, unless it is the project's own, as a .venv is.
 */
static void guard_installed(struct policy *policy, struct places *places, const struct fact *fact)
{
	const char *project = policy->dirs->project;
	struct rule guard = rule_of_fact(fact, RULE_WRITE);

	guard.deny = guard.is_shallow = true;
	guard.guards = installed_software;
	for (char **pattern = fact->words + 1; *pattern; pattern++) {
		g_autoptr(GPtrArray) globs = places_expand(places, *pattern, WHERE_IT_IS);

		FOR_EACH_PTR(const char, glob, globs) {
			g_autofree char *base = glob_base(glob, NULL);
			bool matters =
				g_str_has_prefix(*pattern, "$ABOVE") || access(base, W_OK) == 0;

			if (matters && !path_is_within(base, project) &&
			    !path_is_within(project, base) &&
			    !value_is_too_wide(policy, *pattern, glob))
				policy_bind_at(policy, guard, glob);
		}
	}
}

void policy_bind_guards(struct policy *policy, struct places *places)
{
	const GPtrArray *linkable = packs_facts(FACT_LINKABLE), *rules = packs_facts(FACT_RULE);
	const GPtrArray *no_links = packs_facts(FACT_NO_LINKS);

	FOR_EACH_PTR(const struct fact, fact, rules)
		if (streq(*fact->words, "exec") && pack_fact(fact->pack, FACT_TOOLCHAIN))
			guard_installed(policy, places, fact);
	FOR_EACH(guarding, guardings) {
		const GPtrArray *facts = packs_facts(guarding->fact);

		FOR_EACH_PTR(const struct fact, fact, facts)
			add_guard(policy, places, fact, guarding);
	}

	FOR_EACH_PTR(const struct fact, fact, linkable)
		guard_against_symlinks(policy, places, fact);
	FOR_EACH_PTR(const struct fact, fact, no_links)
		forbid_symlinks(policy, places, fact);
	guard_private_directories(policy);
	keep_submodules(policy, places, policy->dirs->project);
}

/* With @only_by_name, just those parts whose names say which project's they are. */
static void guard_divided(struct policy *policy, struct places *places, bool only_by_name)
{
	const GPtrArray *facts = packs_facts(FACT_DIVIDED);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		struct rule guard = guard_of(fact, RULE_READ, false);
		bool by_name = !streq(*fact->words, "divided");

		guard.is_shallow = true;
		/* A session could take the name that another project will get. */
		guard.save_steps = by_name ? 0 : SAVE_BIT(SAVE_OWN);
		if (by_name || !only_by_name)
			policy_bind_everywhere(policy, places, guard, fact->words[1]);
	}
}

void policy_guard_by_name(struct policy *policy, struct places *places)
{
	const GPtrArray *facts = packs_facts(FACT_FROZEN);

	FOR_EACH_PTR(const struct fact, fact, facts)
		policy_bind_everywhere(policy, places, guard_of(fact, RULE_WRITE, false),
				       fact->words[1]);
	guard_divided(policy, places, true);
}

void policy_guard_by_content(struct policy *policy, struct places *places)
{
	const GPtrArray *facts = packs_facts(FACT_SAVES), *logs = packs_facts(FACT_LOG);

	guard_divided(policy, places, false);
	FOR_EACH_PTR(const struct fact, fact, logs) {
		struct rule guard = guard_of(fact, RULE_WRITE, true);

		guard.save_steps = SAVE_BIT(SAVE_UNSEEN);
		policy_bind_everywhere(policy, places, guard, fact->words[1]);
	}
	FOR_EACH_PTR(const struct fact, fact, facts) {
		struct rule guard = guard_of(fact, RULE_WRITE, false);

		guard.guards = "settings that can name a command";
		guard.runs_later = true;
		if (!g_str_has_prefix(fact->words[1], "/**/") &&
		    !g_str_has_prefix(fact->words[1], "$PROJECT"))
			policy_bind_everywhere(policy, places, guard, fact->words[1]);
	}
}

/*
 * With @deep, the lines with two stars right after $PROJECT, which hold in any tree; else the rest.
 */
static void guard_as_project(struct policy *policy, char *directory, struct guarding guarding,
			     bool deep)
{
	const GPtrArray *facts = packs_facts(guarding.fact);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		if (!g_str_has_prefix(fact->words[1], "$PROJECT") ||
		    g_str_has_prefix(fact->words[1], "$PROJECT/**/") != deep)
			continue;

		struct rule guard = guard_of(fact, guarding.denies, guarding.masks);
		g_autofree char *glob =
			dirs_expand(&(struct dirs){ .project = directory }, fact->words[1]);

		guard.spares_project = true;
		guard.is_shallow = deep;
		guard.save_steps = guarding.masks ? BY_REVIEW & ~SAVE_BIT(SAVE_STAGE)
						  : steps_in_work_tree(fact);
		policy_bind_at(policy, guard, glob);
	}
}

/*
 * A guard costs a tree its Landlock rule, so that each open there goes through the monitor. Trees
 * of the system and of installed software are spared that.
 */
static bool may_hold_projects(const struct dirs *dirs, const struct binding *tree)
{
	static const char *const systems[] = { "/usr", "/etc", "/proc", "/sys", "/dev", "/run" };

	if (path_is_within(dirs->home, tree->base))
		return !tree->spares_home;
	FOR_EACH(system, systems)
		if (path_is_within(tree->base, *system) && !path_is_within(tree->base, dirs->home))
			return false;
	return tree->rule->kind != RULE_EXEC && !dirs_is_temporary_root(tree->base);
}

/* What the settings of the work tree @top name: its hooks' folder, included files, scripts. */
static void guard_named_by(struct policy *policy, char *top)
{
	const GPtrArray *facts = packs_facts(FACT_RUNS_LATER);
	struct dirs dirs = { policy->dirs->home, top };
	g_autoptr(Places) places = places_new(&dirs, NULL);

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (places_is_of_project(fact->words[1]) &&
		    !g_str_has_prefix(fact->words[1], "$PROJECT"))
			guard_what_is_named(policy, places, fact, guard_of(fact, RULE_WRITE, false),
					    top, true);
	keep_submodules(policy, places, top);
}

static void guard_tree(struct policy *policy, const struct binding *tree, GHashTable *guarded)
{
	static const struct guarding secrets = { FACT_PROJECT_SECRET, RULE_READ },
				     settings = { FACT_PROJECT_SETTINGS, RULE_WRITE, true },
				     runs_later = { FACT_RUNS_LATER, RULE_WRITE };
	const struct dirs *dirs = policy->dirs;
	g_autofree char *work_tree = dirs_work_tree_of(dirs->home, tree->base);
	char *top = work_tree ?: tree->base;

	if ((!work_tree && !may_hold_projects(dirs, tree)) || path_is_within(top, dirs->project))
		return;
	if (work_tree && tree->rule->kind == RULE_WRITE &&
	    g_hash_table_add(guarded, g_strconcat("write ", top, NULL)))
		guard_named_by(policy, top);
	if (!g_hash_table_add(guarded, g_strdup(top)))
		return;
	guard_as_project(policy, top, secrets, true);
	guard_as_project(policy, top, settings, true);
	if (work_tree) {
		guard_as_project(policy, top, settings, false);
		guard_as_project(policy, top, runs_later, false);
	}
}

void policy_guard_other_projects(struct policy *policy)
{
	g_autoptr(GHashTable) guarded = string_table_new(NULL);

	for (guint i = 0, count = policy->bindings->len; i < count; i++) {
		const struct binding *binding = policy->bindings->pdata[i];
		const struct rule *rule = binding->rule;

		if (!rule->deny && !rule->pack && rule->kind <= RULE_EXEC &&
		    rule->kind != RULE_LIST && !binding->is_scratch &&
		    !glob_is_literal(binding->glob))
			guard_tree(policy, binding, guarded);
	}
}

static void guard_repository(const char *git, void *data)
{
	static const enum fact_kind kinds[] = { FACT_RUNS_LATER, FACT_FROZEN };
	struct policy *policy = data;
	g_autofree char *top = g_path_get_dirname(git);
	g_autofree char *pointer = glob_quote(git);

	if (!g_file_test(git, G_FILE_TEST_IS_DIR))
		policy_bind_at(policy,
			       (struct rule){ RULE_WRITE, TARGET_PATH, true,
					      .guards = "where git finds its hooks" },
			       pointer);
	if (streq(top, policy->dirs->project))
		return;
	FOR_EACH(kind, kinds) {
		const GPtrArray *facts = packs_facts(*kind);

		FOR_EACH_PTR(const struct fact, fact, facts) {
			struct rule guard = guard_of(fact, RULE_WRITE, false);
			g_autofree char *glob =
				g_str_has_prefix(fact->words[1], "$PROJECT")
					? dirs_expand(&(struct dirs){ .project = top },
						      fact->words[1])
					: NULL;

			guard.save_steps = steps_in_work_tree(fact);
			if (glob)
				policy_bind_at(policy, guard, glob);
		}
	}
	guard_named_by(policy, top);
}

/* A session could lock a directory, so that the next one finds the repository in it unguarded. */
static bool may_hold_repositories(const char *directory, void *policy)
{
	g_autofree char *glob = directory_is_locked(directory) ? glob_quote(directory) : NULL;

	if (glob)
		policy_bind_at(policy,
			       (struct rule){ RULE_READ, TARGET_PATH, true,
					      .guards = "a folder that cannot be searched" },
			       glob);
	return !packs_name_has_role(path_name(directory), "no-repositories");
}

void policy_guard_repositories(struct policy *policy)
{
	g_autoptr(GHashTable) searched = string_table_new(NULL);

	for (guint i = 0, count = policy->bindings->len; i < count; i++) {
		const struct binding *tree = policy->bindings->pdata[i];
		g_autofree char *gits = glob_join(tree->base, "/**/.git");

		/* Other trees of packs are caches and an agent's state, whose repositories are
		 * free. */
		if (!tree->rule->deny && tree->rule->kind == RULE_WRITE &&
		    glob_is_tree(tree->glob) &&
		    (!tree->rule->pack || streq(tree->base, policy->dirs->project)) &&
		    may_hold_projects(policy->dirs, tree) &&
		    g_hash_table_add(searched, g_strdup(gits)))
			glob_walk(gits, guard_repository, may_hold_repositories, policy);
	}
}
