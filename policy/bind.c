/* Turning a profile's patterns into absolute ones. */
#include "policy/bind.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "policy/tmp_owners.h"

static void binding_free(void *data)
{
	struct binding *binding = data;

	g_free(binding->glob);
	g_free(binding->tree);
	g_free(binding->base);
	g_free(binding);
}

static const struct rule keeps_its_meaning = {
	.kind = RULE_WRITE,
	.deny = true,
	.reason = "removing or replacing this name would change what the next session may do",
};

void policy_pin(struct policy *policy, const char *path, const struct rule *rule)
{
	g_autofree char *name = policy->ignores_case ? g_ascii_strdown(path, -1) : g_strdup(path);

	do
		if (!g_hash_table_contains(policy->pinned, name))
			g_hash_table_insert(policy->pinned, g_strdup(name), (void *)rule);
	while (path_to_parent(name));
}

static void add_pathless(struct policy *policy, const struct rule *rule)
{
	bool is_one_host = rule->target == TARGET_HOST && !strchr(rule->pattern, '*') &&
			   !streq(rule->pattern, "localhost");

	g_ptr_array_add(policy->pathless, (void *)rule);
	if (is_one_host && !g_hash_table_contains(policy->hosts, rule->pattern))
		g_hash_table_insert(policy->hosts, rule->pattern, g_ptr_array_new());
	if (rule->target != TARGET_VARIABLE && rule->target != TARGET_SOCKET)
		g_ptr_array_add(is_one_host ? g_hash_table_lookup(policy->hosts, rule->pattern)
					    : policy->other_peers,
				(void *)rule);
}

void policy_add_binding(struct policy *policy, const struct rule *rule, const char *base,
			const char *rest)
{
	struct binding *binding = g_new0(struct binding, 1);

	binding->rule = rule;
	binding->glob = glob_join(base, rest);
	binding->base = g_strdup(base);
	/* Nobody who denies ~/.ssh means only the directory's own name. */
	if (rule->deny && rule->kind != RULE_LIST && !glob_is_tree(binding->glob))
		binding->tree =
			g_strconcat(streq(binding->glob, "/") ? "" : binding->glob, "/**", NULL);
	binding->is_scratch = rule_is_on_scratch(rule);
	binding->spares_home = !rule->deny && (*rule->pattern == '/' || binding->is_scratch) &&
			       dirs_is_temporary_root(base) &&
			       path_is_within(policy->dirs->home, base);
	g_ptr_array_add(policy->bindings, binding);
	if (rule->deny) {
		g_ptr_array_add(policy->denials, binding);
		policy_pin(policy, base, rule);
	}
	glob_index_add(policy->index, binding->tree ?: binding->glob, binding);
}

static void add_built_in(struct policy *policy, enum rule_kind kind, const char *path,
			 const char *reason)
{
	struct rule *rule = g_new0(struct rule, 1);

	*rule = (struct rule){ kind, TARGET_PATH, true, glob_quote(path), .reason = reason };
	g_ptr_array_add(policy->built_in, rule);
}

static void add_built_ins(struct policy *policy)
{
	static const char ours[] = "agenttrace's records and profiles are always out of reach";
	g_autofree char *state = dirs_state_directory();
	g_autofree char *config = dirs_config_directory();
	g_autofree char *profiles = g_build_filename(config, "profiles", NULL);
	const char *home = policy->dirs->home;
	g_autofree char *usual_state = g_build_filename(home, ".local/state/agenttrace", NULL);
	g_autofree char *usual_config = g_build_filename(home, ".config/agenttrace", NULL);
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);

	add_built_in(policy, RULE_READ, state, ours);
	add_built_in(policy, RULE_CONNECT, state, ours);
	add_built_in(policy, RULE_READ, config, ours);
	add_built_in(policy, RULE_WRITE, profiles, ours);
	if (!streq(state, usual_state)) {
		add_built_in(policy, RULE_READ, usual_state, ours);
		add_built_in(policy, RULE_CONNECT, usual_state, ours);
	}
	if (!streq(config, usual_config))
		add_built_in(policy, RULE_READ, usual_config, ours);
	add_built_in(policy, RULE_WRITE, policy->profile->path, "the profile cannot be changed");
	if (program)
		add_built_in(policy, RULE_WRITE, program, "agenttrace itself cannot be changed");
}

static void add_link(const char *path, void *links)
{
	g_ptr_array_add(links, g_strdup(path));
}

/* A session can make a directory into a project of its own, by planting a .git there. */
static void bind_outer_projects(struct policy *policy, const struct rule *rule)
{
	g_autofree char *outer = dirs_in_work_tree(policy->dirs->home, policy->dirs->project);

	while (outer) {
		g_autofree char *project = outer;
		g_autofree char *glob =
			dirs_expand(&(struct dirs){ .project = project }, rule->pattern);
		const char *rest;
		g_autofree char *base = glob_base(glob, &rest);

		policy_add_binding(policy, rule, base, rest);
		outer = dirs_in_work_tree(policy->dirs->home, project);
	}
}

/* As on WSL's Windows drives, where .git/HOOKS is .git/hooks. */
static bool ignores_case(const char *directory)
{
	g_autofree char *other = g_strdup(directory);

	for (char *at = other + (path_name(directory) - directory); *at; at++)
		*at = g_ascii_islower(*at) ? g_ascii_toupper(*at) : g_ascii_tolower(*at);
	return !streq(other, directory) && g_file_test(other, G_FILE_TEST_EXISTS);
}

static void bind_rule(struct policy *policy, const struct rule *rule)
{
	if (rule->target != TARGET_PATH &&
	    (rule->target != TARGET_SOCKET || *rule->pattern == '@')) {
		add_pathless(policy, rule);
		return;
	}

	if (rule_is_on_scratch(rule)) {
		FOR_EACH(directory, scratch_directories)
			policy_add_binding(policy, rule, *directory, "/**");
		return;
	}

	g_autofree char *glob = dirs_expand(policy->dirs, rule->pattern);
	const char *rest = NULL;
	g_autofree char *base = glob ? glob_base(glob, &rest) : NULL;

	if (base && rule->kind == RULE_SYMLINK)
		glob_expand(glob, add_link, policy->links);
	else if (base)
		policy_add_binding(policy, rule, base, rest);
	if (base && rule->deny && rule_is_on_project(rule))
		bind_outer_projects(policy, rule);
}

struct policy *policy_new(const struct profile *profile, const struct dirs *dirs)
{
	struct policy *policy = g_new0(struct policy, 1);

	*policy = (struct policy){
		.profile = profile,
		.dirs = dirs,
		.bindings = g_ptr_array_new_with_free_func(binding_free),
		.denials = g_ptr_array_new(),
		.links = g_ptr_array_new_with_free_func(g_free),
		.pinned = string_table_new(NULL),
		.hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_ptr_array_unref),
		.other_peers = g_ptr_array_new(),
		.built_in = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free),
		.claims = claims_new(dirs->state, profile->path),
		.pathless = g_ptr_array_new(),
		.index = glob_index_new(),
		.aliases = glob_index_new(),
		.alias_globs = g_ptr_array_new_with_free_func(g_free),
		.ignores_case =
			ignores_case(dirs->home) || (dirs->project && ignores_case(dirs->project)),
	};
	add_built_ins(policy);
	FOR_EACH_PTR(const struct rule, rule, policy->built_in)
		bind_rule(policy, rule);
	FOR_EACH_PTR(const struct rule, rule, profile->rules)
		bind_rule(policy, rule);

	policy_bind_symlinks(policy);
	/* Without its .git, the next session's $PROJECT would be a work tree further up. */
	if (dirs->project) {
		g_autofree char *git = g_build_filename(dirs->project, ".git", NULL);

		policy_pin(policy, git, &keeps_its_meaning);
	}
	return policy;
}

void policy_add(struct policy *policy, struct rule *rule)
{
	g_ptr_array_add(policy->built_in, rule);
	bind_rule(policy, rule);
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	claims_free(policy->claims);
	glob_index_free(policy->index);
	glob_index_free(policy->aliases);
	g_ptr_array_unref(policy->alias_globs);
	g_ptr_array_unref(policy->pathless);
	g_ptr_array_unref(policy->built_in);
	g_hash_table_unref(policy->pinned);
	g_hash_table_unref(policy->hosts);
	g_ptr_array_unref(policy->other_peers);
	g_ptr_array_unref(policy->links);
	g_ptr_array_unref(policy->denials);
	g_ptr_array_unref(policy->bindings);
	g_free(policy);
}
