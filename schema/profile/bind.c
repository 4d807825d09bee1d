/* Turning a profile's patterns into absolute ones, and deciding which links may be followed. */
#include <sys/stat.h>

#include "agenttrace/glob.h"
#include "agenttrace/path.h"
#include "agenttrace/policy.h"
#include "agenttrace/sensitive.h"

static void binding_free(void *data)
{
	struct binding *binding = data;

	g_free(binding->glob);
	g_free(binding->tree);
	g_free(binding->base);
	g_free(binding);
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
	binding->spares_home = !rule->deny && *rule->pattern == '/' &&
			       places_is_temporary_root(base) &&
			       path_is_within(policy->places->home, base);
	g_ptr_array_add(policy->bindings, binding);
	if (rule->deny)
		g_ptr_array_add(policy->denials, binding);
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
	const char *home = policy->places->home;
	g_autofree char *usual_state = g_build_filename(home, ".local/state/agenttrace", NULL);
	g_autofree char *usual_config = g_build_filename(home, ".config/agenttrace", NULL);
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);

	add_built_in(policy, RULE_READ, state, ours);
	add_built_in(policy, RULE_READ, config, ours);
	if (!streq(state, usual_state))
		add_built_in(policy, RULE_READ, usual_state, ours);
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

static bool in_work_tree(const char *path, const char *home)
{
	g_autofree char *folder = g_strdup(path);

	while (path_to_parent(folder) && !path_is_within(home, folder)) {
		g_autofree char *git = g_build_filename(folder, ".git", NULL);

		if (g_file_test(git, G_FILE_TEST_EXISTS))
			return true;
	}
	return false;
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
	if (policy_path(chase->policy, RULE_WRITE, link).allowed)
		return false;
	if (access(folder, W_OK) < 0)
		return true;
	chase->through_own_link = true;
	return !path_is_within(link, places->project) && !in_work_tree(link, places->home);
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
	g_ptr_array_extend_and_steal(rule->deny ? policy->pinned : policy->links,
				     g_steal_pointer(&links));
}

struct expansion {
	struct policy *policy;
	const struct rule *rule;
	const char *rest;
};

static void bind_match(const char *path, void *data)
{
	const struct expansion *expansion = data;

	bind_through_links(expansion->policy, expansion->rule, path, expansion->rest);
}

/* The links in a rule's base, and those that a star in its last name matches. */
static void bind_links(struct policy *policy, const struct binding *binding)
{
	const char *rest;
	g_autofree char *base = glob_base(binding->glob, &rest);
	const char *after = *rest ? strchrnul(rest + 1, '/') : rest;

	bind_through_links(policy, binding->rule, base, rest);
	if (!*rest || g_str_has_prefix(rest, "/**") || (*after && !streq(after, "/**")) ||
	    (binding->rule->kind == RULE_WRITE && !binding->rule->deny))
		return;

	g_autofree char *names = g_strndup(binding->glob, (size_t)(after - binding->glob));

	glob_expand(names, bind_match, &(struct expansion){ policy, binding->rule, after });
}

static void add_link(const char *path, void *links)
{
	g_ptr_array_add(links, g_strdup(path));
}

static void bind_rule(struct policy *policy, const struct rule *rule)
{
	if (rule->target != TARGET_PATH &&
	    (rule->target != TARGET_SOCKET || *rule->pattern == '@')) {
		g_ptr_array_add(policy->pathless, (void *)rule);
		return;
	}

	g_autofree char *glob = places_expand(policy->places, rule->pattern);
	const char *rest = NULL;
	g_autofree char *base = glob ? glob_base(glob, &rest) : NULL;

	if (base && rule->kind == RULE_SYMLINK)
		glob_expand(glob, add_link, policy->links);
	else if (base)
		add_binding(policy, rule, base, rest);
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
		.pinned = g_ptr_array_new_with_free_func(g_free),
		.built_in = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free),
		.pathless = g_ptr_array_new(),
		.index = glob_index_new(),
	};
	add_built_ins(policy);
	FOR_EACH_PTR(const struct rule, rule, policy->built_in)
		bind_rule(policy, rule);
	FOR_EACH_PTR(const struct rule, rule, profile->rules)
		bind_rule(policy, rule);

	/* Rules that write go first: what they reach decides which links the others may trust. */
	guint written = policy->bindings->len;

	for (int writing = 1; writing >= 0; writing--) {
		for (guint i = 0; i < written; i++) {
			const struct binding *binding = policy->bindings->pdata[i];

			if ((binding->rule->kind == RULE_WRITE) == writing)
				bind_links(policy, binding);
		}
	}
	/* Without its .git, the next session's $PROJECT would be a work tree further up. */
	if (places->project)
		g_ptr_array_add(policy->pinned, g_build_filename(places->project, ".git", NULL));
	return policy;
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	glob_index_free(policy->index);
	g_ptr_array_unref(policy->pathless);
	g_ptr_array_unref(policy->built_in);
	g_ptr_array_unref(policy->pinned);
	g_ptr_array_unref(policy->links);
	g_ptr_array_unref(policy->denials);
	g_ptr_array_unref(policy->bindings);
	g_free(policy);
}
