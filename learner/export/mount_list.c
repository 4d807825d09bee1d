#include "learner/export/mount_list.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"

static bool any_holds(const GPtrArray *directories, const char *path)
{
	FOR_EACH_PTR(const char, directory, directories)
		if (path_is_within(path, directory))
			return true;
	return false;
}

bool mount_list_shows(const struct mount_list *mounts, const char *path)
{
	return any_holds(mounts->readable, path) || any_holds(mounts->writable, path);
}

static void add_once(GPtrArray *paths, const char *path)
{
	if (!g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
		g_ptr_array_add(paths, g_strdup(path));
}

/* Sorts @paths, and drops those that lie in another of them or in one of @covers. */
static void keep_outermost(GPtrArray **paths, const GPtrArray *covers)
{
	g_autoptr(GPtrArray) all = *paths;

	*paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_sort(all, compare_strings);
	FOR_EACH_PTR(const char, path, all)
		if (!any_holds(*paths, path) && !(covers && any_holds(covers, path)))
			g_ptr_array_add(*paths, g_strdup(path));
}

static bool is_free_of_symlinks(const char *path)
{
	g_autofree char *real = path_resolve(path, NULL, NULL);

	return streq(real, path);
}

static void add_symlink(struct mount_list *mounts, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) && is_free_of_symlinks(directory))
		add_once(mounts->symlinks, path);
}

struct visit {
	struct mount_list *mounts;
	const struct policy *policy;
	const struct grant *grant;
};

static bool is_denied(const struct policy *policy, enum rule_kind access, const char *path)
{
	struct decision decision = decide_path(policy, access, path);

	return decision.rule && !decision.allowed;
}

/*
 * A symlink is recreated, never followed, as an earlier session may have planted it. Where one can
 * be trusted, the policy has a binding for its target, which is visited separately.
 */
static void add_allowed(const char *path, void *data)
{
	const struct visit *visit = data;
	const struct grant *grant = visit->grant;
	struct mount_list *mounts = visit->mounts;
	bool is_directory = g_file_test(path, G_FILE_TEST_IS_DIR);

	if (is_denied(visit->policy, RULE_READ, path) ||
	    is_denied(visit->policy, grant->kind == RULE_CONNECT ? RULE_CONNECT : RULE_EXEC, path))
		return;
	if (!is_free_of_symlinks(path))
		add_symlink(mounts, path);
	else if (is_directory && (!grant->tree || grant->kind == RULE_LIST))
		add_once(mounts->directories, path);
	else if (grant->kind == RULE_WRITE && !is_denied(visit->policy, RULE_WRITE, path))
		add_once(mounts->writable, path);
	else if (grant->kind != RULE_LIST)
		add_once(mounts->readable, path);
}

static void add_denied(const char *path, void *data)
{
	const struct visit *visit = data;
	struct mount_list *mounts = visit->mounts;
	const struct grant *grant = visit->grant;
	g_autofree char *real = path_resolve(path, NULL, NULL);

	if (!real || (!g_file_test(real, G_FILE_TEST_EXISTS) &&
		      (!grant->rule->reason || grant->kind == RULE_WRITE)))
		return;
	if (grant->kind == RULE_WRITE ? any_holds(mounts->writable, real)
				      : mount_list_shows(mounts, real))
		add_once(grant->kind == RULE_WRITE ? mounts->frozen : mounts->hidden, real);
}

static void add_grant(struct mount_list *mounts, const struct policy *policy,
		      const struct grant *grant)
{
	struct visit visit = { mounts, policy, grant };

	if (grant->kind == RULE_LISTEN || (grant->deny ? grant->kind == RULE_LIST : grant->deep))
		return;
	if (grant->deny && grant->path)
		add_denied(grant->path, &visit);
	else
		glob_expand(grant->stem, grant->deny ? add_denied : add_allowed, &visit);
}

static void pin_above(struct mount_list *mounts, const GPtrArray *denied)
{
	FOR_EACH_PTR(const char, path, denied) {
		g_autofree char *directory = g_strdup(path);

		while (path_to_parent(directory) && any_holds(mounts->writable, directory) &&
		       !g_ptr_array_find_with_equal_func(mounts->writable, directory, g_str_equal,
							 NULL))
			if (!any_holds(mounts->frozen, directory) &&
			    g_file_test(directory, G_FILE_TEST_IS_DIR))
				add_once(mounts->pinned, directory);
	}
}

static void drop_shown(const struct mount_list *mounts, GPtrArray *paths)
{
	for (guint i = paths->len; i-- > 0;)
		if (mount_list_shows(mounts, paths->pdata[i]))
			g_ptr_array_remove_index(paths, i);
	g_ptr_array_sort(paths, compare_strings);
}

#define LISTS(mounts)                                                                              \
	{                                                                                          \
		&(mounts)->readable, &(mounts)->writable, &(mounts)->directories,                  \
			&(mounts)->symlinks, &(mounts)->pinned, &(mounts)->frozen,                 \
			&(mounts)->hidden                                                          \
	}

struct mount_list *mount_list_new(const struct export_model *model)
{
	struct mount_list *mounts = g_new0(struct mount_list, 1);
	GPtrArray **lists[] = LISTS(mounts);

	FOR_EACH(list, lists)
		**list = g_ptr_array_new_with_free_func(g_free);
	FOR_EACH_PTR(const struct grant, grant, model->grants)
		add_grant(mounts, model->policy, grant);
	FOR_EACH_PTR(const char, link, model->symlinks)
		add_symlink(mounts, link);
	add_symlink(mounts, g_get_home_dir());
	add_once(mounts->directories, model->policy->dirs->home);

	keep_outermost(&mounts->writable, NULL);
	keep_outermost(&mounts->readable, mounts->writable);
	keep_outermost(&mounts->hidden, NULL);
	keep_outermost(&mounts->frozen, mounts->hidden);
	drop_shown(mounts, mounts->directories);
	drop_shown(mounts, mounts->symlinks);
	pin_above(mounts, mounts->frozen);
	pin_above(mounts, mounts->hidden);
	g_ptr_array_sort(mounts->pinned, compare_strings);
	return mounts;
}

void mount_list_free(struct mount_list *mounts)
{
	GPtrArray **lists[] = LISTS(mounts);

	FOR_EACH(list, lists)
		g_ptr_array_unref(**list);
	g_free(mounts);
}

int mount_list_check_path(const char *path, const char *unfit, struct error *err)
{
	g_autofree char *printable = text_printable(path);

	if (streq(printable, path) && !g_regex_match_simple(unfit, path, 0, 0))
		return 0;
	error_set(err, -EINVAL, "it would misread a character in the path %s", printable);
	return error_hint(err, -EINVAL,
			  "rename it, take its rule out of the profile, or export as bwrap");
}

int mount_list_check(const struct mount_list *mounts, const char *unfit, struct error *err)
{
	const GPtrArray *lists[] = { mounts->readable, mounts->writable, mounts->frozen,
				     mounts->hidden };

	FOR_EACH(list, lists)
		FOR_EACH_PTR(const char, path, *list)
			if (mount_list_check_path(path, unfit, err) < 0)
				return -EINVAL;
	return 0;
}
