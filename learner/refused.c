/*
 * Widening what was refused. The call failed, so the record does not show what would have followed
 * it: to cure it in one round, a rule takes in the tree. But the command chooses what gets refused,
 * so there are trees that it is never offered.
 */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/project.h"
#include "agenttrace/policy/secrets.h"
#include "learner/directories.h"
#include "learner/toolchains.h"
#include "learner/widen.h"

static bool is_personal(struct widener *w, const char *directory)
{
	return directory_is_a(w, directory, NATURE_PERSONAL);
}

static void note_start_up_file(const struct sensitive *row, const char *glob, void *found)
{
	*(bool *)found |= !row->is_in_project && !streq(glob, row->glob);
}

/* One with that name, or into which a settings file is linked. */
static bool is_dotfiles(const struct widener *w, const char *repository)
{
	bool found = packs_name_has_role(path_name(repository), "dotfiles");

	sensitive_each_within(w->sensitive, repository, note_start_up_file, &found);
	return found;
}

static bool holds_dotfiles(struct widener *w, const char *directory)
{
	return !directory_is_shared(w, directory) && g_file_test(directory, G_FILE_TEST_IS_DIR) &&
	       is_dotfiles(w, directory) && !directory_is_known_software(w, directory);
}

static bool is_too_wide(struct widener *w, const char *directory)
{
	g_autofree char *repository = dirs_work_tree_of(w->dirs->home, directory);
	g_autofree char *personal = directory_outermost(w, directory, is_personal);

	if (directory_is_shared(w, directory))
		return true;
	if (!g_file_test(directory, G_FILE_TEST_EXISTS))
		return false;
	if (path_is_within(w->dirs->project, directory) ||
	    holds_dotfiles(w, repository ?: directory))
		return true;
	return personal && (!repository || path_is_within(personal, repository));
}

/* A hidden directory with a package.json is some tool's. */
static bool is_a_project(struct widener *w, const char *directory)
{
	g_auto(GStrv) markers = packs_names("project-file");

	for (char **name = markers; *name && !directory_is_shared(w, directory); name++) {
		g_autofree char *path = g_build_filename(directory, *name, NULL);

		if ((streq(*name, ".git") || !strstr(directory, "/.")) &&
		    g_file_test(path, G_FILE_TEST_EXISTS))
			return true;
	}
	return false;
}

static bool changes_another_project(struct widener *w, const char *path)
{
	g_autofree char *project = directory_outermost(w, path, is_a_project);

	return project || glob_match("/**/.git/**", path);
}

struct danger {
	enum rule_kind kind;
	const char *why;
};

static bool note_danger(const char *path, const struct stat *st, void *data)
{
	struct danger *danger = data;

	if (danger->kind == RULE_WRITE && (st->st_mode & S_IXUSR))
		danger->why = "it could change a program that you run later";
	else if (secrets_are_in_file(path))
		danger->why = "a file there holds what looks like a password or a token";
	return !danger->why;
}

/* What is worth a warning among the files that a rule on an application's directory opens. */
static const char *danger_in(const struct widener *w, char *directory, enum rule_kind kind)
{
	struct danger danger = { kind };

	directory_each_unguarded(w, directory, kind, note_danger, &danger);
	return danger.why;
}

/* Why a rule with the fixed part @base must not be added unasked, or NULL. */
static const char *caution_for(struct widener *w, const struct use *use, const struct widened *rule,
			       char *base)
{
	g_autofree char *personal = directory_outermost(w, use->path, is_personal);
	g_autofree char *state = directory_outermost(w, base, directory_is_state);
	bool writes = rule->kind == RULE_WRITE;

	if (writes && changes_another_project(w, use->path))
		return "it changes another project";
	if (writes && personal && g_file_test(use->path, G_FILE_TEST_EXISTS))
		return "it changes a personal file";
	if (glob_is_literal(rule->glob))
		return writes && g_file_test(base, G_FILE_TEST_IS_REGULAR)
			       ? danger_in(w, base, RULE_WRITE)
			       : NULL;
	return state && rule->section != SECTION_SOFTWARE ? danger_in(w, base, rule->kind) : NULL;
}

static struct widened as_tree(struct widener *w, const struct use *use, enum rule_kind need)
{
	g_autofree char *repository = dirs_work_tree_of(w->dirs->home, use->path);

	if (repository && !is_too_wide(w, repository))
		return widened_tree(SECTION_FILES, need, repository);
	if (need == RULE_LIST)
		return widened_tree(SECTION_FILES, need, use->path);
	return (struct widened){ 0 };
}

static void replace(struct widened *rule, struct widened better)
{
	if (!better.glob)
		return;
	g_free(rule->glob);
	*rule = better;
}

static struct widened widen_refused_file(struct widener *w, const struct use *use,
					 enum rule_kind need, struct widened rule)
{
	bool is_new_directory = use->created && use->is_directory;

	if (glob_is_literal(rule.glob) && (is_new_directory || rule.section != SECTION_SYSTEM))
		replace(&rule, is_new_directory ? widened_tree(rule.section, need, use->path)
						: as_tree(w, use, need));

	const char *rest;
	g_autofree char *base = glob_base(rule.glob, &rest);

	if (streq(rest, "/**") && rule.section != SECTION_SYSTEM &&
	    !directory_is_known_software(w, base) && is_too_wide(w, base))
		replace(&rule, widened_exact(SECTION_FILES, need, use->path));

	g_autofree char *final_base = glob_base(rule.glob, NULL);
	const char *caution = caution_for(w, use, &rule, final_base);

	return caution ? widened_leave_out(rule, caution, "") : rule;
}

static const struct pack *missing_toolchain(struct widener *w, const struct use *use,
					    enum rule_kind need)
{
	const struct pack *pack = toolchain_for_use(w, use, need);
	bool does_not_help = pack && g_ptr_array_find(w->policy->packs, pack, NULL) &&
			     !decide_path(w->policy, need, use->path).allowed;

	return does_not_help ? NULL : pack;
}

/* The pack with an ssh-agent is no toolchain, as nobody should get it unasked. */
static const struct pack *missing_ssh(struct widener *w, const struct use *use, enum rule_kind need)
{
	const GPtrArray *facts = packs_facts(FACT_SSH_AGENT);
	const struct rule *guard = need == RULE_READ && !use->host
					   ? policy_guard_on(w->policy, need, use->path)
					   : NULL;

	FOR_EACH_PTR(const struct fact, fact, facts) {
		g_autoptr(Policy) its = guard ? policy_of_pack(fact->pack, w->dirs) : NULL;
		const struct rule *rule = its ? decide_path(its, need, use->path).rule : NULL;

		if (rule && streq(rule->pack, fact->pack->name) &&
		    !g_ptr_array_find(w->policy->packs, fact->pack, NULL))
			return fact->pack;
	}
	return NULL;
}

struct widened widen_refused(struct widener *w, const struct use *use, enum rule_kind need)
{
	const struct pack *pack = missing_toolchain(w, use, need);

	if (pack)
		return (struct widened){ SECTION_PACKS, RULE_USE, g_strdup(pack->name) };
	pack = missing_ssh(w, use, need);
	if (pack)
		return widened_leave_out(
			(struct widened){ SECTION_PACKS, RULE_USE, g_strdup(pack->name) },
			"the session could log in as you on the hosts that it may reach, ",
			"though it would not get your keys");

	struct widened rule = widen(w, use, need);

	if (!rule.glob)
		return widened_exact(SECTION_FILES, need, use->path);
	if (rule.left_out || use->host || need > RULE_EXEC || streq(rule.glob, SCRATCH_GLOB) ||
	    path_is_within(use->path, w->dirs->project))
		return rule;
	return widen_refused_file(w, use, need, rule);
}
