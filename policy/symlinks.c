#include "policy/symlinks.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/decide.h"
#include "agenttrace/policy/project.h"

struct binder {
	struct policy *policy;
	struct glob_index *aliases; /* other spellings of the writing rules */
	GPtrArray *alias_globs;
};

/* The state of following one rule's base through its links. */
struct chase {
	const struct binder *binder;
	const struct rule *rule;
	GPtrArray *links;
	bool through_own_link;
};

static bool may_be_written(const struct binder *binder, const char *link)
{
	const struct policy *policy = binder->policy;
	bool found = false;

	/* A session that did not end well has left no claim on the links that it made. */
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		found |= binding->is_scratch && path_is_within(link, binding->base) &&
			 !(binding->spares_home && path_is_within(link, policy->dirs->home));
	if (policy_forbids_symlink(policy, link))
		return false;
	return found || glob_index_has_match(binder->aliases, link) ||
	       decide_path(policy, RULE_WRITE, link).allowed;
}

/* Notes every spelling that a writing rule can have had, with its first links followed. */
static void add_aliases(const struct binder *binder, const struct binding *binding)
{
	const char *rest;
	g_autofree char *base = glob_base(binding->glob, &rest);
	g_autofree char *directory = g_strdup(base);

	do {
		g_autofree char *real = path_resolve(directory, NULL, NULL);

		if (streq(real, directory))
			return;
		if (!real)
			continue;

		g_autofree char *alias = g_build_filename(real, path_after(base, directory), NULL);
		char *glob = glob_join(alias, rest);

		g_ptr_array_add(binder->alias_globs, glob);
		glob_index_add(binder->aliases, glob, glob);
	} while (path_to_parent(directory));
}

/*
 * The user wrote a profile's rule with its path in mind, but a pack's are also on
 * ~/work/node_modules and the like. Any directory can have been a session's project, but for the
 * home directory, those of tools in it, and ~/bin, which is always guarded. Root could write the
 * system's too.
 */
static bool may_have_been_a_project(const struct dirs *dirs, const char *directory)
{
	const char *rest = path_after(directory, dirs->home);

	if (!rest)
		return geteuid() != 0;
	return *rest && !g_str_has_prefix(rest, "/.") && !streq(rest, "/bin");
}

/*
 * An allowing rule follows a link only if no session can have planted it: the profile must not let
 * it be written, and it must not lie where $PROJECT may have been. A deny follows every link.
 */
static bool may_follow(const char *link, void *data)
{
	struct chase *chase = data;
	const struct dirs *dirs = chase->binder->policy->dirs;
	g_autofree char *directory = g_path_get_dirname(link);

	g_ptr_array_add(chase->links, g_strdup(link));
	if (chase->rule->deny)
		return true;
	if (may_be_written(chase->binder, link))
		return false;
	if (access(directory, W_OK) < 0)
		return true;
	chase->through_own_link = true;
	if (chase->rule->pack && may_have_been_a_project(dirs, directory))
		return false;

	g_autofree char *work_tree = dirs_in_work_tree(dirs->home, link);

	return !work_tree && !path_is_within(link, dirs->project);
}

/* Another profile may have let a link be planted, so the worst targets are never taken on trust. */
static bool is_sensitive_target(const struct policy *policy, const char *written, const char *real)
{
	return path_is_within(policy->dirs->home, real) ||
	       (policy_holds_secrets(policy, real) && !policy_holds_secrets(policy, written));
}

static void bind_through_symlinks(const struct binder *binder, const struct rule *rule,
				  const char *base, const char *rest)
{
	g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
	struct policy *policy = binder->policy;
	struct chase chase = { binder, rule, links };
	g_autofree char *real = path_resolve(base, may_follow, &chase);

	/* A history file is often a link to /dev/null, which is no secret for that. */
	if (!real || !links->len || (rule->guards && path_is_within(real, "/dev")) ||
	    (chase.through_own_link && is_sensitive_target(policy, base, real)))
		return;

	g_autofree char *glob = glob_join(real, rest);

	policy_add_binding(policy, rule, glob);
	FOR_EACH_PTR(const char, link, links) {
		if (rule->deny)
			policy_pin(policy, link, rule);
		else
			g_ptr_array_add(policy->links, g_strdup(link));
	}
}

struct expansion {
	const struct binder *binder;
	const struct rule *rule;
	const char *rest;
};

static void bind_match(const char *path, void *data)
{
	const struct expansion *expansion = data;

	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
		bind_through_symlinks(expansion->binder, expansion->rule, path, expansion->rest);
}

static void bind_matching_symlinks(const struct binder *binder, const struct rule *rule,
				   const char *glob, const char *rest)
{
	glob_expand(glob, bind_match, &(struct expansion){ binder, rule, rest });
}

/* The links in a rule's base, and those that its stars match. */
static void bind_symlinks(const struct binder *binder, const struct binding *binding)
{
	const struct rule *rule = binding->rule;
	const char *rest;
	g_autofree char *base = glob_base(binding->glob, &rest);
	bool tree = glob_is_tree(binding->glob);
	g_autofree char *stem =
		g_strndup(binding->glob, strlen(binding->glob) - (tree ? strlen("/**") : 0));

	if (rule->only_symlinks)
		return;
	bind_through_symlinks(binder, rule, base, rest);
	if (rule->is_shallow || (rule->pack && access(base, F_OK) < 0))
		return;
	if (!glob_is_literal(stem) &&
	    (rule->deny || (rule->kind != RULE_WRITE && !strstr(stem, "/**"))))
		bind_matching_symlinks(binder, rule, stem, tree ? "/**" : "");
	/* A hook or a profile is often a link to a file that is kept elsewhere. */
	if (rule->deny && rule->kind <= RULE_WRITE && rule->kind != RULE_LIST) {
		g_autofree char *entries = g_strconcat(stem, "/*", NULL);

		bind_matching_symlinks(binder, rule, entries, "");
	}
}

void policy_bind_symlinks(struct policy *policy, guint first_binding)
{
	if (first_binding == policy->bindings->len)
		return;

	g_autoptr(GPtrArray) globs = g_ptr_array_new_with_free_func(g_free);
	struct binder binder = { policy, glob_index_new(), globs };

	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (binding->rule->kind == RULE_WRITE && !binding->rule->deny &&
		    !binding->rule->save_steps)
			add_aliases(&binder, binding);
	for (guint i = first_binding, written = policy->bindings->len; i < written; i++)
		bind_symlinks(&binder, policy->bindings->pdata[i]);
	glob_index_free(binder.aliases);
}
