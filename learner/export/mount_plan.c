#include "learner/export/mount_plan.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "learner/export/mount_denials.h"
#include "learner/export/mount_links.h"
#include "learner/export/mount_masks.h"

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
	    (grant->kind == RULE_CONNECT && is_denied(visit->policy, RULE_CONNECT, path)))
		return;
	if (!is_free_of_symlinks(path))
		g_ptr_array_add(mounts->symlinks, g_strdup(path));
	else if (is_directory && (!grant->tree || grant->kind == RULE_LIST))
		add_once(mounts->directories, path);
	else if (grant->kind == RULE_WRITE && !is_denied(visit->policy, RULE_WRITE, path))
		g_ptr_array_add(mounts->writable, g_strdup(path));
	else if (grant->kind != RULE_LIST)
		g_ptr_array_add(mounts->readable, g_strdup(path));
}

static void note_directory(const char *path, void *found)
{
	struct stat st;

	*(bool *)found |= lstat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

/* One mount then does for all the programs in a directory on PATH, of which there can be thousands.
 */
static bool reads_whole_directory(const struct grant *grant)
{
	g_autofree char *entries = glob_join(grant->base, "/*");
	bool has_directories = false;

	if ((grant->kind != RULE_READ && grant->kind != RULE_EXEC) ||
	    !streq(grant->glob, entries) || !g_file_test(grant->base, G_FILE_TEST_IS_DIR))
		return false;
	glob_expand(entries, note_directory, &has_directories);
	return !has_directories;
}

static void add_grant(struct mount_list *mounts, const struct policy *policy,
		      const struct grant *grant)
{
	struct visit visit = { mounts, policy, grant };

	if (grant->deny || grant->deep || grant->kind == RULE_LISTEN)
		return;
	if (reads_whole_directory(grant))
		add_allowed(grant->base,
			    &(struct visit){ mounts, policy,
					     &(struct grant){ RULE_READ, .tree = true } });
	else
		glob_expand(grant->stem, add_allowed, &visit);
}

/* A tool that notes where its cache is must find the private one at the path of the user's. */
static void add_swap(struct mount_list *mounts, struct places *places, const struct fact *swap)
{
	g_autofree char *spelled = places_path(places, swap->words[2]);
	g_autofree char *usual = spelled ? path_resolve(spelled, NULL, NULL) : NULL;
	g_autofree char *private = places_path(places, swap->words[3]);

	if (usual && private && is_free_of_symlinks(private) &&
	    g_file_test(private, G_FILE_TEST_IS_DIR) && !any_holds(mounts->hidden, usual) &&
	    (!mount_list_shows(mounts, usual) || g_file_test(usual, G_FILE_TEST_IS_DIR)))
		g_hash_table_insert(mounts->swapped, g_steal_pointer(&usual),
				    g_steal_pointer(&private));
}

static void add_swaps(struct mount_list *mounts, const struct policy *policy)
{
	g_autoptr(Places) places = places_new(policy->dirs, policy->profile->path);
	g_autoptr(GPtrArray) swaps = packs_facts_in(policy->packs, FACT_SWAP);

	FOR_EACH_PTR(const struct fact, fact, swaps)
		add_swap(mounts, places, fact);
}

static void drop_within(GPtrArray *paths, const GPtrArray *covers)
{
	for (guint i = paths->len; i-- > 0;)
		if (any_holds(covers, paths->pdata[i]))
			g_ptr_array_remove_index(paths, i);
	g_ptr_array_sort(paths, compare_strings);
}

int mount_plan_make(const struct export_model *model, struct mount_list **ret, struct error *err)
{
	const struct dirs *dirs = model->policy->dirs;
	g_autoptr(MountList) mounts = mount_list_new();
	g_autofree char *here = getcwd(NULL, 0);

	FOR_EACH_PTR(const struct grant, grant, model->grants)
		add_grant(mounts, model->policy, grant);
	add_once(mounts->private, "/tmp");
	FOR_EACH_PTR(const char, directory, model->private_directories)
		add_once(mounts->private, directory);
	add_once(mounts->directories, dirs->home);
	add_once(mounts->directories, here ?: "/");

	keep_outermost(&mounts->writable, NULL);
	keep_outermost(&mounts->readable, mounts->writable);
	if (mount_denials_add(mounts, model, err) < 0)
		return -EINVAL;
	mount_masks_add(mounts, model);
	keep_outermost(&mounts->hidden, NULL);
	keep_outermost(&mounts->masked, mounts->hidden);
	keep_outermost(&mounts->frozen, mounts->hidden);
	drop_within(mounts->readable, mounts->hidden);
	drop_within(mounts->writable, mounts->hidden);
	drop_within(mounts->directories, mounts->readable);
	drop_within(mounts->directories, mounts->writable);
	if (model->format->launcher)
		add_swaps(mounts, model->policy);
	mount_links_add(mounts, model->policy);
	mount_denials_pin(mounts, dirs);
	*ret = g_steal_pointer(&mounts);
	return 0;
}
