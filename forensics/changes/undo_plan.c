/* Deciding what undo will do, and whether it may. Nothing here changes a file. */
#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "forensics/changes/changes.h"
#include "forensics/changes/undo.h"

void undo_plan_clear(struct undo_plan *plan)
{
	g_clear_pointer(&plan->steps, g_ptr_array_unref);
	g_clear_pointer(&plan->conflicts, g_ptr_array_unref);
	g_clear_pointer(&plan->not_kept, g_ptr_array_unref);
}

struct planner {
	struct changes *changes;
	struct undo_plan plan;
	GHashTable *by_inode; /* the changes that left a file, by its inode */
	bool force;
	bool resuming;
};

static struct change *parent_of(const struct changes *changes, const struct change *change)
{
	g_autofree char *directory = g_path_get_dirname(change->path);

	return g_hash_table_lookup(changes->by_path, directory);
}

/* Restoring a selected file needs its directory, so select that too if the session removed it. */
static void select_directories(struct changes *changes)
{
	for (guint i = changes->list->len; i-- > 0;) {
		const struct change *change = changes->list->pdata[i];
		struct change *parent = change->selected && change->before.state.mode
						? parent_of(changes, change)
						: NULL;

		if (parent && !S_ISDIR(parent->after.state.mode))
			parent->selected = true;
	}
}

/*
 * No copy is kept of a file that is too large. If the session only renamed it, undo can still
 * rename it back. Returns the path's change that has the file now, or NULL.
 */
static struct change *find_moved(const struct planner *planner, const struct change *original)
{
	const struct file_state *was = &original->before.state;
	struct change *other = g_hash_table_lookup(planner->by_inode, &was->inode);

	return other && other != original && !other->holds_original &&
			       other->after.state.modified == was->modified &&
			       change_is_now(planner->changes, other, true)
		       ? other
		       : NULL;
}

static void give_up_on(struct planner *planner, struct change *change, const char *what,
		       const char *why)
{
	change->to_undo = false;
	g_ptr_array_add(planner->plan.not_kept,
			g_strdup_printf("%s %s: %s", change->path, what, why));
}

static void check_it_can_return(struct planner *planner, struct change *change)
{
	mode_t was = change->before.state.mode;

	if (was && !S_ISREG(was) && !S_ISDIR(was) && !S_ISLNK(was) && !S_ISFIFO(was))
		give_up_on(planner, change, "cannot be restored", "it was a socket or a device");
	if (!S_ISREG(was) || change->before.stored)
		return;
	if (change->after.state.inode == change->before.state.inode &&
	    change->after.state.modified == change->before.state.modified) {
		change->moved_to = change; /* only its mode changed */
		change->holds_original = true;
		return;
	}
	change->moved_to =
		undo_has_stashed(planner->changes, change) ? change : find_moved(planner, change);
	if (change->moved_to && change->moved_to != change)
		change->moved_to->holds_original = change->moved_to->to_undo = true;
	if (!change->moved_to)
		give_up_on(planner, change, "was not kept", change->before.why_not ?: "?");
}

static bool has_strangers(const struct changes *changes, const struct change *directory,
			  bool *ret_known)
{
	g_autofree char *path =
		g_build_filename(changes->session->dirs.project, directory->path, NULL);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *relative = g_build_filename(directory->path, name, NULL);
		const struct change *entry = g_hash_table_lookup(changes->by_path, relative);

		*ret_known = entry != NULL;
		if ((!entry || !entry->to_undo) && !g_str_has_prefix(name, UNDO_TEMPORARY))
			return true;
	}
	return false;
}

/* An interrupted undo can have left a name empty, or a directory with another mode. */
static bool is_half_undone(const struct change *change, mode_t now)
{
	return !now || (S_ISDIR(now) &&
			(S_ISDIR(change->before.state.mode) || S_ISDIR(change->after.state.mode)));
}

static void check_it_may_go(struct planner *planner, struct change *change)
{
	struct changes *changes = planner->changes;
	struct file_state now = change_now(changes, change);
	g_autofree char *target = now.target;
	bool as_left = changes->session->closed && change_is_now(changes, change, true),
	     known = false;

	if (!as_left && !planner->force &&
	    !(planner->resuming && is_half_undone(change, now.mode))) {
		g_ptr_array_add(planner->plan.conflicts, g_strdup(change->path));
	} else if (S_ISDIR(now.mode) && !S_ISDIR(change->before.state.mode) &&
		   has_strangers(changes, change, &known)) {
		if (known || planner->force)
			give_up_on(planner, change, "stays", "it is not empty");
		else
			g_ptr_array_add(
				planner->plan.conflicts,
				g_strconcat(change->path, " (it has new files in it)", NULL));
	}
}

static void check_its_directory(struct planner *planner, struct change *change)
{
	const struct change *parent = parent_of(planner->changes, change);
	AUTO_CLOSE int dir = open_parent_below(planner->changes->project, change->path);

	if (!change->before.state.mode || dir >= 0 ||
	    (parent && parent->to_undo && S_ISDIR(parent->before.state.mode)))
		return;
	if (planner->force)
		give_up_on(planner, change, "cannot be restored",
			   "its folder has gone, or become a link");
	else
		g_ptr_array_add(planner->plan.conflicts,
				g_strconcat(change->path,
					    " (its folder has gone, or become a link)", NULL));
}

static bool is_in_a_new_git_folder(const struct changes *changes, const struct change *change)
{
	while (change && !streq(path_name(change->path), "objects"))
		change = parent_of(changes, change);

	/* git-lfs has such a directory too. */
	g_autofree char *folder = change ? g_path_get_dirname(change->path) : NULL;
	g_autofree char *name = folder ? g_build_filename(folder, "HEAD", NULL) : NULL;
	const struct change *head = name ? g_hash_table_lookup(changes->by_path, name) : NULL;

	return head && !head->before.state.mode;
}

/*
 * A branch, a stash or another work tree may have come to need any object, so none is removed. And
 * what git only notes in passing is no later work.
 */
static bool is_left_to_git(const struct changes *changes, const struct change *change)
{
	static const char *const notes[] = { "/**/FETCH_HEAD", "/**/ORIG_HEAD",
					     "/**/COMMIT_EDITMSG", "/**/info/refs" };
	bool is_object = change_is_in_git_at(change, "/**/objects/*/**") &&
			 !change_is_in_git_at(change, "/**/refs/**") &&
			 !g_str_has_suffix(change->path, "alternates");
	bool is_note = false;

	if (is_object && !change->before.state.mode)
		return !is_in_a_new_git_folder(changes, change);
	FOR_EACH(note, notes)
		is_note |= change_is_in_git_at(change, *note);
	return (is_object || is_note) && !change_is_now(changes, change, true);
}

static void describe(struct planner *planner)
{
	int in_git = 0;

	FOR_EACH_PTR(const struct change, change, planner->changes->list) {
		mode_t mode = change->before.state.mode ?: change->after.state.mode;

		if (change->to_undo && g_str_has_prefix(change->path, ".git/"))
			in_git++;
		else if (change->to_undo)
			g_ptr_array_add(
				planner->plan.steps,
				g_strdup_printf("%s %s%s",
						change->before.state.mode ? "restore" : "remove ",
						change->path, S_ISDIR(mode) ? "/" : ""));
	}
	if (in_git)
		g_ptr_array_add(
			planner->plan.steps,
			g_strdup_printf("restore .git/ (%d entries: refs and the index)", in_git));
}

struct undo_plan changes_plan_undo(struct changes *changes, bool force)
{
	struct planner planner = {
		changes,
		{ g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
		  g_ptr_array_new_with_free_func(g_free) },
		g_hash_table_new(g_int64_hash, g_int64_equal),
		force,
		undo_was_interrupted(changes),
	};

	select_directories(changes);
	FOR_EACH_PTR(struct change, change, changes->list) {
		change->to_undo = change->selected && !change_is_void(changes, change) &&
				  !change_is_now(changes, change, false) &&
				  !is_left_to_git(changes, change);
		if (S_ISREG(change->after.state.mode))
			g_hash_table_insert(planner.by_inode, &change->after.state.inode, change);
		change->holds_original = false;
		change->moved_to = NULL;
	}
	FOR_EACH_PTR(struct change, change, changes->list)
		if (change->to_undo)
			check_it_can_return(&planner, change);
	for (guint i = changes->list->len; i-- > 0;)
		if (((struct change *)changes->list->pdata[i])->to_undo)
			check_it_may_go(&planner, changes->list->pdata[i]);
	FOR_EACH_PTR(struct change, change, changes->list)
		if (change->to_undo)
			check_its_directory(&planner, change);
	if (changes->lost_track)
		g_ptr_array_add(planner.plan.not_kept, g_strconcat("later changes were not kept: ",
								   changes->lost_track, NULL));
	describe(&planner);
	g_hash_table_unref(planner.by_inode);
	return planner.plan;
}
