/* Turning a profile's patterns into absolute ones, and deciding which links may be followed. */
#include <sys/stat.h>

#include "agenttrace/glob.h"
#include "agenttrace/path.h"
#include "agenttrace/policy.h"
#include "agenttrace/sensitive.h"
#include "schema/profile/scratch.h"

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

static void pin(struct policy *policy, const char *path, const struct rule *rule)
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

static void add_binding(struct policy *policy, const struct rule *rule, const char *base,
			const char *rest)
{
	struct binding *binding = g_new0(struct binding, 1);

	binding->rule = rule;
	binding->glob = glob_join(base, rest);
	binding->base = g_strdup(base);
	/* Nobody who denies ~/.ssh means only the folder's own name. */
	if (rule->deny && rule->kind != RULE_LIST && !glob_is_tree(binding->glob))
		binding->tree =
			g_strconcat(streq(binding->glob, "/") ? "" : binding->glob, "/**", NULL);
	binding->is_scratch = rule_is_on_scratch(rule);
	binding->spares_home = !rule->deny && (*rule->pattern == '/' || binding->is_scratch) &&
			       places_is_temporary_root(base) &&
			       path_is_within(policy->places->home, base);
	g_ptr_array_add(policy->bindings, binding);
	if (rule->deny) {
		g_ptr_array_add(policy->denials, binding);
		pin(policy, base, rule);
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
	g_autofree char *state = places_state_folder();
	g_autofree char *config = places_config_folder();
	g_autofree char *profiles = g_build_filename(config, "profiles", NULL);
	const char *home = policy->places->home;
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

/* The state of following one rule's base through its links. */
struct chase {
	struct policy *policy;
	const struct rule *rule;
	GPtrArray *links;
	bool through_own_link;
};

static void note_match(const void *value, void *found)
{
	*(bool *)found = true;
}

static bool may_be_written(const struct policy *policy, const char *link)
{
	bool found = false;

	/* A session that did not end well has left no claim on the links that it made. */
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		found |= binding->is_scratch && path_is_within(link, binding->base) &&
			 !(binding->spares_home && path_is_within(link, policy->places->home));
	glob_index_match(policy->aliases, link, note_match, &found);
	return found || policy_path(policy, RULE_WRITE, link).allowed;
}

/* Notes every spelling that a writing rule can have had, with its first links followed. */
static void add_aliases(struct policy *policy, const struct binding *binding)
{
	const char *rest;
	g_autofree char *base = glob_base(binding->glob, &rest);
	g_autofree char *folder = g_strdup(base);

	do {
		g_autofree char *real = path_resolve(folder, NULL, NULL);

		if (streq(real, folder))
			return;
		if (!real)
			continue;

		g_autofree char *alias = g_build_filename(real, path_after(base, folder), NULL);
		char *glob = glob_join(alias, rest);

		g_ptr_array_add(policy->alias_globs, glob);
		glob_index_add(policy->aliases, glob, glob);
	} while (path_to_parent(folder));
}

/*
 * An allowing rule follows a link only if no session can have planted it: the profile must not let
 * it be written, and it must not lie where $PROJECT may have been. A deny follows every link.
 */
static bool may_follow(const char *link, void *data)
{
	struct chase *chase = data;
	const struct places *places = chase->policy->places;
	g_autofree char *folder = g_path_get_dirname(link);

	g_ptr_array_add(chase->links, g_strdup(link));
	if (chase->rule->deny)
		return true;
	if (may_be_written(chase->policy, link))
		return false;
	if (access(folder, W_OK) < 0)
		return true;
	chase->through_own_link = true;

	g_autofree char *work_tree = places_in_work_tree(places->home, link);

	return !work_tree && !path_is_within(link, places->project);
}

/* Another profile may have let a link be planted, so the worst targets are never taken on trust. */
static bool is_prize(const struct policy *policy, const char *written, const char *real)
{
	struct sensitive_set *set = sensitive_set_new(policy->places);
	bool prize = path_is_within(policy->places->home, real) ||
		     (sensitive_find(set, SENSITIVE_SECRET, real) &&
		      !sensitive_find(set, SENSITIVE_SECRET, written));

	sensitive_set_free(set);
	return prize;
}

static void bind_through_links(struct policy *policy, const struct rule *rule, const char *base,
			       const char *rest)
{
	g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
	struct chase chase = { policy, rule, links };
	g_autofree char *real = path_resolve(base, may_follow, &chase);

	if (!real || !links->len || (chase.through_own_link && is_prize(policy, base, real)))
		return;
	add_binding(policy, rule, real, rest);
	FOR_EACH_PTR(const char, link, links) {
		if (rule->deny)
			pin(policy, link, rule);
		else
			g_ptr_array_add(policy->links, g_strdup(link));
	}
}

struct expansion {
	struct policy *policy;
	const struct rule *rule;
	const char *rest;
};

static void bind_match(const char *path, void *data)
{
	const struct expansion *expansion = data;

	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
		bind_through_links(expansion->policy, expansion->rule, path, expansion->rest);
}

static void bind_matching_links(struct policy *policy, const struct rule *rule, const char *glob,
				const char *rest)
{
	glob_expand(glob, bind_match, &(struct expansion){ policy, rule, rest });
}

/* The links in a rule's base, and those that its stars match. */
static void bind_links(struct policy *policy, const struct binding *binding)
{
	const struct rule *rule = binding->rule;
	const char *rest;
	g_autofree char *base = glob_base(binding->glob, &rest);
	bool tree = glob_is_tree(binding->glob);
	g_autofree char *stem =
		g_strndup(binding->glob, strlen(binding->glob) - (tree ? strlen("/**") : 0));

	bind_through_links(policy, rule, base, rest);
	if (!glob_is_literal(stem) &&
	    (rule->deny || (rule->kind != RULE_WRITE && !strstr(stem, "/**"))))
		bind_matching_links(policy, rule, stem, tree ? "/**" : "");
	/* A hook or a profile is often a link to a file that is kept elsewhere. */
	if (rule->deny && rule->kind <= RULE_WRITE && rule->kind != RULE_LIST) {
		g_autofree char *entries = g_strconcat(stem, "/*", NULL);

		bind_matching_links(policy, rule, entries, "");
	}
}

static void add_link(const char *path, void *links)
{
	g_ptr_array_add(links, g_strdup(path));
}

/* A session can make a folder into a project of its own, by planting a .git there. */
static void bind_outer_projects(struct policy *policy, const struct rule *rule)
{
	g_autofree char *outer = places_in_work_tree(policy->places->home, policy->places->project);

	while (outer) {
		g_autofree char *project = outer;
		g_autofree char *glob =
			places_expand(&(struct places){ .project = project }, rule->pattern);
		const char *rest;
		g_autofree char *base = glob_base(glob, &rest);

		add_binding(policy, rule, base, rest);
		outer = places_in_work_tree(policy->places->home, project);
	}
}

/* As on WSL's Windows drives, where .git/HOOKS is .git/hooks. */
static bool ignores_case(const char *folder)
{
	g_autofree char *other = g_strdup(folder);

	for (char *at = other + (path_name(folder) - folder); *at; at++)
		*at = g_ascii_islower(*at) ? g_ascii_toupper(*at) : g_ascii_tolower(*at);
	return !streq(other, folder) && g_file_test(other, G_FILE_TEST_EXISTS);
}

static void bind_rule(struct policy *policy, const struct rule *rule)
{
	if (rule->target != TARGET_PATH &&
	    (rule->target != TARGET_SOCKET || *rule->pattern == '@')) {
		add_pathless(policy, rule);
		return;
	}

	if (rule_is_on_scratch(rule)) {
		FOR_EACH(folder, scratch_folders)
			add_binding(policy, rule, *folder, "/**");
		return;
	}

	g_autofree char *glob = places_expand(policy->places, rule->pattern);
	const char *rest = NULL;
	g_autofree char *base = glob ? glob_base(glob, &rest) : NULL;

	if (base && rule->kind == RULE_SYMLINK)
		glob_expand(glob, add_link, policy->links);
	else if (base)
		add_binding(policy, rule, base, rest);
	if (base && rule->deny && rule_is_on_project(rule))
		bind_outer_projects(policy, rule);
}

struct policy *policy_new(const struct profile *profile, const struct places *places)
{
	struct policy *policy = g_new0(struct policy, 1);

	*policy = (struct policy){
		.profile = profile,
		.places = places,
		.bindings = g_ptr_array_new_with_free_func(binding_free),
		.denials = g_ptr_array_new(),
		.links = g_ptr_array_new_with_free_func(g_free),
		.pinned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_ptr_array_unref),
		.other_peers = g_ptr_array_new(),
		.built_in = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free),
		.scratch = scratch_new(places->state, profile->path),
		.pathless = g_ptr_array_new(),
		.index = glob_index_new(),
		.aliases = glob_index_new(),
		.alias_globs = g_ptr_array_new_with_free_func(g_free),
		.ignores_case = ignores_case(places->home) ||
				(places->project && ignores_case(places->project)),
	};
	add_built_ins(policy);
	FOR_EACH_PTR(const struct rule, rule, policy->built_in)
		bind_rule(policy, rule);
	FOR_EACH_PTR(const struct rule, rule, profile->rules)
		bind_rule(policy, rule);

	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (binding->rule->kind == RULE_WRITE && !binding->rule->deny)
			add_aliases(policy, binding);
	for (guint i = 0, written = policy->bindings->len; i < written; i++)
		bind_links(policy, policy->bindings->pdata[i]);
	/* Without its .git, the next session's $PROJECT would be a work tree further up. */
	if (places->project) {
		g_autofree char *git = g_build_filename(places->project, ".git", NULL);

		pin(policy, git, &keeps_its_meaning);
	}
	return policy;
}

void policy_add(struct policy *policy, struct rule *rule)
{
	g_ptr_array_add(policy->built_in, rule);
	bind_rule(policy, rule);
}

void policy_claim(struct policy *policy, const char *path, bool ahead)
{
	g_autofree char *entry = places_scratch_entry(path);

	if (streq(entry, path))
		scratch_claim(policy->scratch, entry, ahead);
}

void policy_save_claims(struct policy *policy)
{
	scratch_save(policy->scratch);
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	scratch_free(policy->scratch);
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
