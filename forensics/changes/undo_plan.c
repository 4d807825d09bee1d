/* Deciding what undo will do, and whether it may. Nothing here changes a file. */
#include <dirent.h>
#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/progress.h"
#include "forensics/changes/agreement.h"
#include "forensics/changes/git.h"
#include "forensics/changes/git_refs.h"
#include "forensics/changes/take_back.h"
#include "forensics/changes/undo.h"

void undo_plan_clear(struct undo_plan *plan)
{
	g_clear_pointer(&plan->steps, g_ptr_array_unref);
	g_clear_pointer(&plan->conflicts, g_ptr_array_unref);
	g_clear_pointer(&plan->not_kept, g_ptr_array_unref);
}

struct planner {
	struct changes *changes;
	struct undo_plan *plan;
	bool force;
	bool resuming;
	GPtrArray *undone; /* in the order in which they were resolved */
};

static void object(struct planner *planner, const struct change *change, const char *why)
{
	g_ptr_array_add(planner->plan->conflicts,
			why ? g_strdup_printf("%s (%s)", change->path, why)
			    : g_strdup(change->path));
}

static void give_up_on(struct planner *planner, struct change *change, const char *what,
		       const char *why)
{
	if (change->moved_to)
		change->moved_to->is_taken = false;
	change->to_undo = false;
	/* An earlier step made it, and git has packed it since. */
	if (git_needs_object(planner->changes->whole,
			     change_at(planner->changes->whole, change->path)))
		return;
	g_ptr_array_add(planner->plan->not_kept,
			g_strdup_printf("%s %s: %s", change->path, what, why));
}

/* An interrupted undo can have left a name empty, or a directory with another mode. */
static bool is_half_undone(const struct planner *planner, const struct change *change)
{
	mode_t now = change->now->state.mode;

	return planner->resuming &&
	       (!now || (S_ISDIR(now) && (S_ISDIR(change->before->state.mode) ||
					  S_ISDIR(change->after->state.mode))));
}

/* Sets *@ret to NULL if it conflicts. */
static int find_target(struct planner *planner, struct change *change, struct version **ret,
		       struct error *err)
{
	struct changes *changes = planner->changes;
	struct version *packed = change->now->state.mode ? NULL : git_packed_ref(changes, change);
	struct version *current = packed
					  ?: is_half_undone(planner, change) ? change->after
									     : change->now;
	bool has_changed = !versions_agree(changes, change, current, change->after);
	int r = take_back(changes, change, change->after, ret, err);

	/* An earlier undo has given a packed ref its old value. */
	struct version *earlier = has_changed && *ret && !(*ret)->state.mode && git_ref_name(change)
					  ? git_earlier_ref(changes, change)
					  : NULL;

	if (earlier && versions_agree(changes, change, current, earlier))
		*ret = earlier;
	change->is_as_left = !has_changed;
	change->is_shared = has_changed || change->runs->len > 1;
	if (r == 0 && *ret && has_changed && versions_agree(changes, change, current, *ret))
		*ret = change->now;
	else if (r == 0 && has_changed)
		r = take_back(changes, change, current, ret, err);
	if (git_notes_in_passing(change) && (has_changed || !*ret))
		*ret = change->now;
	/* Its file's absence would no longer mean that there is no such ref. */
	if (packed && *ret && !(*ret)->state.mode)
		*ret = git_earlier_ref(changes, change);
	return r;
}

static void note_if_carried_off(struct planner *planner, struct change *change)
{
	if (change->now->state.mode || !change->after->state.mode || git_holds(change) ||
	    change_parent(planner->changes, change))
		return;

	AUTO_CLOSE int dir = open_parent_below(planner->changes->shelf.project, change->path);

	if (dir == -ENOENT)
		give_up_on(planner, change, "is not there",
			   "if you have moved its folder, it stays in that");
}

static int resolve(struct planner *planner, struct change *change, struct error *err)
{
	struct changes *changes = planner->changes;
	struct version *target = NULL;

	if (change->now)
		return 0;
	change->now = change->target = version_now(&changes->shelf, change->path);
	if (change_is_void(changes, change) || git_needs_object(changes, change) ||
	    git_was_only_packed(changes, change))
		return 0;

	int r = changes->session->closed ? find_target(planner, change, &target, err) : 0;
	bool is_back = !changes->session->closed &&
		       versions_agree(changes, change, change->now, change->before);

	if (!target && !is_back && !planner->force) {
		object(planner, change, NULL);
		return r;
	}
	change->is_shared &= target || is_back;
	change->target = is_back ? change->now : target ?: change->before;
	change->to_undo = !versions_agree(changes, change, change->now, change->target);
	if (change->to_undo)
		g_ptr_array_add(planner->undone, change);
	else if (r == 0)
		note_if_carried_off(planner, change);
	return r;
}

/* A file of which no copy was kept can still come back, if the session only moved it. */
static int find_moved(struct planner *planner, struct change *change, struct error *err)
{
	struct changes *changes = planner->changes;
	const struct version *content = content_of(change->target);
	struct change *holder = content->live_path ? change_at(changes, content->live_path) : NULL;
	int r = holder ? resolve(planner, holder, err) : 0;

	if (planner->resuming && undo_has_stashed(changes, change)) {
		change->moved_to = change;
	} else if (!holder || holder->is_taken || !S_ISREG(holder->now->state.mode) ||
		   holder->now->state.inode != content->live_state->inode ||
		   !(planner->force ||
		     file_state_is_untouched(&holder->now->state, content->live_state))) {
		give_up_on(planner, change, "was not kept",
			   content->why_not
				   ?: "it was moved, and has been changed or removed since");
		if (holder && holder->to_undo && !holder->is_taken && !holder->target->state.mode)
			give_up_on(planner, holder, "stays", "it is all that is left of that");
	} else if (!undo_keeps_content(changes, holder)) {
		change->moved_to = holder;
		holder->is_taken = true;
	}
	return r;
}

static int check_it_can_return(struct planner *planner, struct change *change, struct error *err)
{
	const struct shelf *shelf = &planner->changes->shelf;
	mode_t mode = change->target->state.mode;

	if (mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode) && !S_ISFIFO(mode))
		give_up_on(planner, change, "cannot be restored", "it was a socket or a device");
	if (!S_ISREG(mode) || undo_keeps_content(planner->changes, change) ||
	    content_is_kept(shelf, change->target))
		return 0;
	return find_moved(planner, change, err);
}

/* A file that comes back needs its directory, even if the session made or removed that. */
static void keep_its_directory(struct planner *planner, const struct change *change)
{
	struct change *parent = change_parent(planner->changes, change);
	struct version *directory = NULL;

	if (!parent)
		return;
	parent->now = parent->now ?: version_now(&planner->changes->shelf, parent->path);
	parent->target = parent->target ?: parent->now;
	if (S_ISDIR(parent->target->state.mode))
		return;
	if (S_ISDIR(parent->before->state.mode))
		directory = parent->before;
	else if (!parent->target->state.mode)
		directory = S_ISDIR(parent->now->state.mode) ? parent->now : parent->last_directory;
	if (directory && (!parent->now->state.mode || S_ISDIR(parent->now->state.mode) ||
			  versions_agree(planner->changes, parent, parent->now, parent->after))) {
		parent->target = directory;
		parent->to_undo = directory != parent->now;
	}
}

static bool has_strangers(const struct changes *changes, const struct change *directory)
{
	int fd = open_below(changes->shelf.project, directory->path, O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	bool found = false;

	if (!dir)
		return fd != -ENOENT;
	for (const struct dirent *entry; !found && (entry = readdir(dir));) {
		const char *name = entry->d_name;
		g_autofree char *path = g_build_filename(directory->path, name, NULL);
		const struct change *change = change_at(changes, path);

		found = !streq(name, ".") && !streq(name, "..") &&
			!g_str_has_prefix(name, UNDO_TEMPORARY) &&
			(!change || !change->to_undo || change->target->state.mode);
	}
	closedir(dir);
	return found;
}

static void check_it_may_go(struct planner *planner, struct change *change)
{
	struct changes *changes = planner->changes;
	const char *why_not = planner->force ? NULL : git_objection(changes, change);

	if (why_not)
		object(planner, change, why_not);
	if (!S_ISDIR(change->now->state.mode) || S_ISDIR(change->target->state.mode) ||
	    !has_strangers(changes, change))
		return;
	/* What is left of a repository would be of no use. */
	if (!planner->force && (change->target->state.mode || git_folder_goes(changes, change))) {
		object(planner, change, "it has new files in it");
	} else if (git_holds(change) && !streq(path_name(change->path), ".git")) {
		change->to_undo = false;
	} else {
		give_up_on(planner, change, "stays", "it has other files in it");
	}
}

static void check_its_directory(struct planner *planner, struct change *change)
{
	static const char gone[] = "its folder has gone, or become a link";
	const struct change *parent = change_parent(planner->changes, change);
	bool parent_changes = parent && parent->to_undo;

	if (!change->target->state.mode ||
	    (parent_changes ? S_ISDIR(parent->target->state.mode) : change->now->state.mode))
		return;

	AUTO_CLOSE int dir =
		parent_changes ? -ENOTDIR
			       : open_parent_below(planner->changes->shelf.project, change->path);

	if (dir < 0 && planner->force)
		give_up_on(planner, change, "cannot be restored", gone);
	else if (dir < 0)
		object(planner, change, gone);
}

static void check_directories(struct planner *planner)
{
	const GPtrArray *list = planner->changes->list;

	for (guint i = list->len; i-- > 0;) {
		struct change *change = list->pdata[i];

		if (change->to_undo && change->target->state.mode)
			keep_its_directory(planner, change);
		if (change->to_undo)
			check_it_may_go(planner, change);
	}
	FOR_EACH_PTR(struct change, change, list) {
		if (change->to_undo && !change->is_taken &&
		    git_folder_stays(planner->changes, change))
			change->to_undo = false;
		if (change->to_undo)
			check_its_directory(planner, change);
	}
}

/* Selects the names that selected files came from, or those files would be removed, not moved. */
static void select_sources(const struct changes *changes)
{
	g_autoptr(GPtrArray) selected = g_ptr_array_new();

	FOR_EACH_PTR(struct change, change, changes->list)
		if (change->selected)
			g_ptr_array_add(selected, change);
	for (guint i = 0; i < selected->len; i++)
		for (const GSList *item = ((struct change *)selected->pdata[i])->sources; item;
		     item = item->next) {
			struct change *source = item->data;

			if (!source->selected)
				g_ptr_array_add(selected, source);
			source->selected = true;
		}
}

int changes_plan_undo(struct changes *changes, bool force, struct undo_plan *ret, struct error *err)
{
	g_autoptr(GPtrArray) undone = g_ptr_array_new();
	struct planner planner = { changes, ret, force, undo_was_interrupted(changes), undone };
	int64_t done = 0;
	int r = 0;

	undo_plan_clear(ret);
	*ret = (struct undo_plan){ g_ptr_array_new_with_free_func(g_free),
				   g_ptr_array_new_with_free_func(g_free),
				   g_ptr_array_new_with_free_func(g_free) };
	FOR_EACH_PTR(struct change, change, changes->list) {
		change->now = change->target = NULL;
		change->to_undo = change->is_shared = change->is_as_left = change->is_taken = false;
		change->moved_to = NULL;
	}
	select_sources(changes);
	g_hash_table_remove_all(changes->beside_refs);
	FOR_EACH_PTR(struct change, change, changes->list) {
		r = r ?: change->selected ? resolve(&planner, change, err) : 0;
		progress_show("planning", ++done, changes->list->len);
	}
	for (guint i = 0; r == 0 && i < undone->len; i++)
		r = check_it_can_return(&planner, undone->pdata[i], err);
	progress_end();
	check_directories(&planner);
	FOR_EACH_PTR(const char, loss, changes->journal.losses)
		g_ptr_array_add(ret->not_kept, g_strdup(loss));
	undo_describe(changes, ret->steps);
	return r;
}
