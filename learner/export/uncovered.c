#include "learner/export/uncovered.h"

#include <fcntl.h>
#include <stdio.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "learner/export/mount_denials.h"

struct uncovered {
	const struct export_model *model;
	const struct mount_list *mounts;
	GHashTable *matches;	    /* those at the start, and those that have been dealt with */
	GHashTable *directories;    /* in which a match was looked for at the start */
	GTree *symlinks;	    /* a path -> its target at the start; parents first */
	const struct grant *denial; /* that is being walked */
};

static bool is_watched(const struct grant *grant)
{
	return grant->deny &&
	       (grant->kind == RULE_WRITE || (grant->kind == RULE_READ && !grant->rule->guards));
}

static bool can_be_written(const struct mount_list *mounts, const char *path)
{
	return any_holds(mounts->writable, path) && !any_holds(mounts->frozen, path) &&
	       !any_holds(mounts->hidden, path);
}

static bool is_exposed(const struct uncovered *uncovered, const char *path)
{
	return can_be_written(uncovered->mounts, path) &&
	       !denial_is_lifted(uncovered->model->policy, uncovered->denial, path);
}

static bool note_symlink(const char *link, void *data)
{
	struct uncovered *uncovered = data;
	char *target =
		can_be_written(uncovered->mounts, link) ? path_read_link(AT_FDCWD, link) : NULL;

	if (target)
		g_tree_insert(uncovered->symlinks, g_strdup(link), target);
	return true;
}

static void note_match(const char *path, void *data)
{
	struct uncovered *uncovered = data;

	if (!is_exposed(uncovered, path))
		return;
	g_hash_table_add(uncovered->matches, g_strdup(path));
	g_free(path_resolve(path, note_symlink, uncovered));
}

static bool note_directory(const char *directory, void *data)
{
	struct uncovered *uncovered = data;

	if (g_file_test(directory, G_FILE_TEST_IS_DIR))
		g_hash_table_add(uncovered->directories, g_strdup(directory));
	return true;
}

static int compare_paths(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

struct uncovered *uncovered_note(const struct export_model *model, const struct mount_list *mounts)
{
	struct uncovered *uncovered = g_new0(struct uncovered, 1);

	*uncovered =
		(struct uncovered){ model, mounts, string_table_new(NULL), string_table_new(NULL),
				    g_tree_new_full(compare_paths, NULL, g_free, g_free) };
	FOR_EACH_PTR(const struct grant, grant, model->grants) {
		uncovered->denial = grant;
		if (grant->deny && is_exposed(uncovered, grant->base))
			g_free(path_resolve(grant->base, note_symlink, uncovered));
		if (is_watched(grant))
			denial_walk(grant, note_match, note_directory, uncovered);
	}
	return uncovered;
}

/* The command may have put a symlink on the way, to lead us to a file of the user's. */
static int open_parent(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	return open_without_symlinks(AT_FDCWD, directory, O_PATH | O_DIRECTORY, 0, 0);
}

/* The new name starts with a dot and ends oddly, so that no program's pattern takes it in. */
static void set_aside(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *name =
		g_strdup_printf(".%.200s.refused-%08x", path_name(path), g_random_int());
	AUTO_CLOSE int parent = open_parent(path);
	struct stat st;

	/* The command may have made the directory read-only, to keep its file there. */
	if (parent >= 0 && fstat(parent, &st) == 0 && !(st.st_mode & S_IWUSR))
		chmod(directory, st.st_mode | S_IWUSR);
	if (renameat(parent, path_name(path), parent, name) == 0)
		say("the command created %s, which is denied or guarded; it is now %s/%s", path,
		    directory, name);
	else
		say("the command created %s, which is denied or guarded: remove it", path);
}

/* The command may have locked a directory, to hide what it made there. */
static bool unlock(const char *directory, void *data)
{
	const struct uncovered *uncovered = data;
	struct stat st;

	if (directory_is_locked(directory) && can_be_written(uncovered->mounts, directory) &&
	    is_free_of_symlinks(directory) && stat(directory, &st) == 0)
		chmod(directory, st.st_mode | S_IRUSR | S_IXUSR);
	return true;
}

static gboolean restore_symlink(void *path, void *target, void *uncovered)
{
	each_directory_above(path, unlock, uncovered);

	AUTO_CLOSE int parent = open_parent(path);
	g_autofree char *now = parent < 0 ? NULL : path_read_link(parent, path_name(path));

	if (parent < 0 || streq(now, target))
		return FALSE;
	if (faccessat(parent, path_name(path), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		set_aside(path);
	if (symlinkat(target, parent, path_name(path)) == 0)
		say("the link %s was changed, and is back as it was", (char *)path);
	return FALSE;
}

/* What comes with a new directory of a project, as after `git init`, is only named. */
static bool is_strict(const struct uncovered *uncovered, const char *path)
{
	const struct grant *denial = uncovered->denial;
	g_autofree char *parent = g_path_get_dirname(path);

	if (denial->kind != RULE_WRITE || grant_may_be_checked_out(denial))
		return false;
	return !denial->rule->guards || g_hash_table_contains(uncovered->directories, parent) ||
	       !(path_is_within(path, uncovered->model->policy->dirs->project) ||
		 strstr(path, "/.git/"));
}

static bool keep_first(const char *link, void *first)
{
	*(char **)first = g_strdup(link);
	return false;
}

static void check_match(const char *match, void *data)
{
	struct uncovered *uncovered = data;
	g_autofree char *link = NULL;

	if (!is_exposed(uncovered, match))
		return;
	g_free(path_resolve(match, keep_first, &link));

	/* A new link on the way is what the command made. Behind an old one, the target has a
	 * denial too. */
	const char *path = link ?: match;

	if (link ? g_tree_lookup(uncovered->symlinks, link) ||
			    !can_be_written(uncovered->mounts, link)
		 : g_hash_table_contains(uncovered->matches, match))
		return;
	if (is_strict(uncovered, match))
		set_aside(path);
	else
		say("the command created %s, which is denied or guarded: look at it", path);
	g_hash_table_add(uncovered->matches, g_strdup(path));
	if (link)
		note_symlink(link, uncovered);
}

void uncovered_check(struct uncovered *uncovered)
{
	g_tree_foreach(uncovered->symlinks, restore_symlink, uncovered);
	/* The profile's own denials go first, as they are stricter than a guard on the same path.
	 */
	for (int guards = 0; guards < 2; guards++) {
		FOR_EACH_PTR(const struct grant, grant, uncovered->model->grants) {
			uncovered->denial = grant;
			if (is_watched(grant) && !grant->rule->guards == !guards)
				denial_walk(grant, check_match, unlock, uncovered);
		}
	}
	g_tree_unref(uncovered->symlinks);
	g_hash_table_unref(uncovered->directories);
	g_hash_table_unref(uncovered->matches);
	g_free(uncovered);
}
