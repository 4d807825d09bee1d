#include "learner/export/host_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/places.h"

struct host_files {
	const struct export_model *model;
	const struct mount_list *mounts;
	int lock;	   /* shared by all launches of this user */
	GPtrArray *made;   /* parents first */
	GHashTable *found; /* a match at the start -> its target if it is a symlink, else NULL */
	GPtrArray *strict; /* the denials whose new matches are set aside */
};

static void make_directory(struct host_files *files, const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);

	if (g_file_test(path, G_FILE_TEST_EXISTS) || !is_free_of_symlinks(path))
		return;
	make_directory(files, parent);
	if (mkdir(path, 0700) == 0)
		g_ptr_array_add(files->made, g_strdup(path));
}

static bool has_parent(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);

	return g_file_test(parent, G_FILE_TEST_IS_DIR);
}

/* git may check such a file out, and the user may well want what a merge has brought. */
static bool may_be_checked_out(const struct grant *denial)
{
	return denial->rule->save_steps & SAVE_BIT(SAVE_CHECKOUT);
}

static bool could_be_created(const struct policy *policy, const char *path)
{
	g_autofree char *above = g_strdup(path);

	while (path_to_parent(above) && !g_file_test(above, G_FILE_TEST_EXISTS))
		;

	g_autofree char *sample = g_build_filename(above, "any/name", NULL);

	return decide_path(policy, RULE_WRITE, sample).allowed;
}

/* An empty directory that is mounted read-only keeps the command from making its own. */
static bool needs_placeholder(const struct policy *policy, const struct grant *denial)
{
	const struct rule *rule = denial->rule;

	if (rule->reason ? denial->kind != RULE_READ : !glob_is_tree(denial->glob))
		return false;
	if (rule->guards &&
	    (denial->kind != RULE_WRITE || rule->masks || may_be_checked_out(denial) ||
	     mount_list_is_lifted(policy, denial, denial->path)))
		return false;
	/* Or a directory that is no repository yet would get a .git. */
	if (path_is_within(denial->path, policy->dirs->project) && !has_parent(denial->path))
		return false;
	/* Ours must be hidden even in a read-only tree, as another session can make them at any
	 * time. */
	return rule->reason || could_be_created(policy, denial->path);
}

/* A rule to write a file lets its directory be made, even inside a tree that is only to be read. */
static void make_way_to_file(struct host_files *files, const struct binding *binding)
{
	g_autofree char *parent = g_path_get_dirname(binding->base);

	if (has_parent(parent) && decide_path(files->model->policy, RULE_READ, parent).allowed)
		make_directory(files, parent);
}

static void make_swapped_caches(struct host_files *files)
{
	const struct policy *policy = files->model->policy;
	g_autoptr(Places) places = places_new(policy->dirs, policy->profile->path);

	FOR_EACH_PTR(const struct pack, pack, policy->packs) {
		FOR_EACH_PTR(const struct fact, fact, pack->facts) {
			g_autofree char *cache = fact->kind == FACT_SWAP
							 ? places_path(places, fact->words[3])
							 : NULL;

			if (cache)
				make_directory(files, cache);
		}
	}
}

struct host_files *host_files_prepare(const struct export_model *model)
{
	const struct policy *policy = model->policy;
	struct host_files *files = g_new0(struct host_files, 1);

	*files = (struct host_files){ model,
				      NULL,
				      open(policy->dirs->home, O_DIRECTORY | O_CLOEXEC),
				      g_ptr_array_new_with_free_func(g_free),
				      string_table_new(g_free),
				      g_ptr_array_new() };
	flock(files->lock, LOCK_SH | LOCK_NB);
	FOR_EACH_PTR(const struct grant, grant, model->grants) {
		if (!grant->path || grant->kind == RULE_LIST)
			continue;
		if (grant->deny ? needs_placeholder(policy, grant)
				: grant->kind == RULE_WRITE && grant->tree)
			make_directory(files, grant->path);
		else if (!grant->deny && grant->kind == RULE_WRITE && !grant->rule->pack &&
			 !g_file_test(grant->path, G_FILE_TEST_EXISTS) &&
			 !could_be_created(policy, grant->path))
			say("%s does not exist, so what is written to it is lost", grant->path);
	}
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (binding->rule->kind == RULE_WRITE && !binding->rule->deny &&
		    glob_is_literal(binding->glob))
			make_way_to_file(files, binding);
	make_swapped_caches(files);
	return files;
}

static bool is_watched(const struct grant *grant)
{
	return grant->deny && !grant->deep &&
	       (grant->kind == RULE_WRITE || (grant->kind == RULE_READ && !grant->rule->guards));
}

struct visit {
	struct host_files *files;
	const struct grant *denial;
};

static bool is_exposed(const struct visit *visit, const char *path)
{
	const struct mount_list *mounts = visit->files->mounts;

	return any_holds(mounts->writable, path) && !any_holds(mounts->frozen, path) &&
	       !any_holds(mounts->hidden, path) &&
	       !mount_list_is_lifted(visit->files->model->policy, visit->denial, path);
}

static void note_match(const char *path, void *data)
{
	const struct visit *visit = data;

	if (is_exposed(visit, path))
		g_hash_table_insert(visit->files->found, g_strdup(path),
				    path_read_link(AT_FDCWD, path));
}

/* What comes with a new directory of the project, as after `git init`, is only named. */
static bool is_strict(const struct dirs *dirs, const struct grant *denial)
{
	g_autofree char *parent = g_path_get_dirname(denial->stem);

	return denial->kind == RULE_WRITE && !may_be_checked_out(denial) &&
	       glob_is_literal(parent) &&
	       (!path_is_within(denial->base, dirs->project) || glob_exists(parent));
}

void host_files_watch(struct host_files *files, const struct mount_list *mounts)
{
	files->mounts = mounts;
	FOR_EACH_PTR(struct grant, grant, files->model->grants) {
		if (!is_watched(grant))
			continue;
		glob_expand(grant->stem, note_match, &(struct visit){ files, grant });
		if (is_strict(files->model->policy->dirs, grant))
			g_ptr_array_add(files->strict, grant);
	}
}

/* The new name starts with a dot and ends oddly, so that no program's pattern takes it in. */
static void set_aside(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *aside =
		g_strdup_printf("%s/.%s.refused-%08x", directory, path_name(path), g_random_int());

	if (rename(path, aside) == 0)
		say("the command created %s, which is denied or guarded; it is now %s", path,
		    aside);
	else
		say("the command created %s, which is denied or guarded: remove it (%s)", path,
		    g_strerror(errno));
}

static void restore_symlink(void *path, void *target, void *unused)
{
	g_autofree char *now = path_read_link(AT_FDCWD, path);
	bool is_there = now || errno != ENOENT;

	if (!target || streq(now, target))
		return;
	if (is_there)
		set_aside(path);
	if (symlink(target, path) == 0)
		say("the link %s was changed, and is back as it was", (char *)path);
}

static void check_match(const char *path, void *data)
{
	const struct visit *visit = data;
	struct host_files *files = visit->files;

	if (g_hash_table_contains(files->found, path) || !is_exposed(visit, path))
		return;
	g_hash_table_insert(files->found, g_strdup(path), NULL);
	if (g_ptr_array_find(files->strict, visit->denial, NULL))
		set_aside(path);
	else
		say("the command created %s, which is denied or guarded: look at it", path);
}

void host_files_finish(struct host_files *files)
{
	g_hash_table_foreach(files->found, restore_symlink, NULL);
	FOR_EACH_PTR(const struct grant, grant, files->strict)
		glob_expand(grant->stem, check_match, &(struct visit){ files, grant });
	FOR_EACH_PTR(const struct grant, grant, files->model->grants)
		if (is_watched(grant))
			glob_expand(grant->stem, check_match, &(struct visit){ files, grant });
	/* Removing a directory would take away another launch's mount on it. */
	if (flock(files->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		for (guint i = files->made->len; i-- > 0;)
			rmdir(files->made->pdata[i]);
	close_fd(&files->lock);
	g_ptr_array_unref(files->strict);
	g_hash_table_unref(files->found);
	g_ptr_array_unref(files->made);
	g_free(files);
}
