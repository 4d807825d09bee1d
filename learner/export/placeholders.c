#include "learner/export/placeholders.h"

#include <fcntl.h>
#include <sys/file.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "learner/export/mount_denials.h"

struct placeholders {
	const struct export_model *model;
	int lock;      /* shared by all launches of this user */
	GString *made; /* paths, each ended by a NUL; parents first */
};

static void make_directory(struct placeholders *placeholders, const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);

	if (g_file_test(path, G_FILE_TEST_EXISTS) || !is_free_of_symlinks(path))
		return;
	make_directory(placeholders, parent);
	if (mkdir(path, 0700) == 0)
		g_string_append_len(placeholders->made, path, (gssize)strlen(path) + 1);
}

static bool has_parent(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);

	return g_file_test(parent, G_FILE_TEST_IS_DIR);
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
	    (denial->kind != RULE_WRITE || rule->masks || grant_may_be_checked_out(denial) ||
	     denial_is_lifted(policy, denial, denial->path)))
		return false;
	/* Or a directory that is no repository yet would get a .git. */
	if (path_is_within(denial->path, policy->dirs->project) && !has_parent(denial->path))
		return false;
	/* Ours must be hidden even in a read-only tree, as another session can make them at any
	 * time. */
	return rule->reason || could_be_created(policy, denial->path);
}

/* A rule to write a file lets its directory be made, even inside a tree that is only to be read. */
static void make_way_to_file(struct placeholders *placeholders, const struct binding *binding)
{
	g_autofree char *parent = g_path_get_dirname(binding->base);

	if (has_parent(parent) &&
	    decide_path(placeholders->model->policy, RULE_READ, parent).allowed)
		make_directory(placeholders, parent);
}

static void make_swapped_caches(struct placeholders *placeholders)
{
	const struct policy *policy = placeholders->model->policy;
	g_autoptr(Places) places = places_new(policy->dirs, policy->profile->path);
	g_autoptr(GPtrArray) swaps = packs_facts_in(policy->packs, FACT_SWAP);

	FOR_EACH_PTR(const struct fact, swap, swaps) {
		g_autofree char *cache = places_path(places, swap->words[3]);

		if (cache)
			make_directory(placeholders, cache);
	}
}

struct placeholders *placeholders_make(const struct export_model *model)
{
	const struct policy *policy = model->policy;
	struct placeholders *placeholders = g_new0(struct placeholders, 1);

	*placeholders =
		(struct placeholders){ model, open(policy->dirs->home, O_DIRECTORY | O_CLOEXEC),
				       g_string_new(NULL) };
	flock(placeholders->lock, LOCK_SH | LOCK_NB);
	FOR_EACH_PTR(const struct grant, grant, model->grants) {
		if (!grant->path || grant->kind == RULE_LIST)
			continue;
		if (grant->deny ? needs_placeholder(policy, grant)
				: grant->kind == RULE_WRITE && grant->tree)
			make_directory(placeholders, grant->path);
		else if (!grant->deny && grant->kind == RULE_WRITE && !grant->rule->pack &&
			 !g_file_test(grant->path, G_FILE_TEST_EXISTS) &&
			 !could_be_created(policy, grant->path))
			say("%s does not exist, so what is written to it is lost", grant->path);
	}
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (binding->rule->kind == RULE_WRITE && !binding->rule->deny &&
		    glob_is_literal(binding->glob))
			make_way_to_file(placeholders, binding);
	make_swapped_caches(placeholders);
	return placeholders;
}

static void remove_if_empty(const char *paths, size_t size)
{
	for (const char *end = paths + size; end > paths;) {
		const char *before = memrchr(paths, '\0', (size_t)(end - 1 - paths));

		end = before ? before + 1 : paths;
		if (is_free_of_symlinks(end))
			rmdir(end);
	}
}

static void leave_to_others(const char *list, const GString *made)
{
	g_autofree char *directory = g_path_get_dirname(list);

	g_mkdir_with_parents(directory, 0700);

	AUTO_CLOSE int fd = open(list, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	/* If this fails, some empty directories stay. */
	if (write(fd, made->str, made->len) < 0)
		return;
}

void placeholders_remove(struct placeholders *placeholders)
{
	g_autofree char *list =
		g_build_filename(placeholders->model->policy->dirs->state, "mount-points", NULL);
	g_autofree char *left = NULL;
	gsize size = 0;

	/* Removing a directory would take away another launch's mount on it. */
	if (flock(placeholders->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		leave_to_others(list, placeholders->made);
	} else {
		remove_if_empty(placeholders->made->str, placeholders->made->len);
		if (g_file_get_contents(list, &left, &size, NULL) && unlink(list) == 0)
			remove_if_empty(left, size);
	}
	close_fd(&placeholders->lock);
	g_string_free(placeholders->made, TRUE);
	g_free(placeholders);
}
