/* Carrying out a plan. Every name is reached from the project's directory, through no symlink. */
#include "forensics/changes/undo.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/progress.h"
#include "agenttrace/common/xattrs.h"
#include "forensics/changes/agreement.h"
#include "forensics/changes/moves.h"
#include "forensics/changes/rescue.h"
#include "forensics/changes/undone.h"

#define MARKER "undo-under-way"

struct undoing {
	struct changes *changes;
	struct rescue rescue;
	int64_t steps;
	GHashTable *other_names; /* of the files that had several, by the inode that they had */
};

/* A name in the project that has that file's content. */
struct other_name {
	char *path; /* NULL while none is known */
	struct version *version;
};

bool undo_was_interrupted(const struct changes *changes)
{
	return faccessat(changes->shelf.files, MARKER, F_OK, 0) == 0;
}

static char *stash_name(const struct change *change)
{
	g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, change->path, -1);

	return g_strdup_printf(UNDO_TEMPORARY "-%.24s", sum);
}

bool undo_has_stashed(const struct changes *changes, const struct change *change)
{
	g_autofree char *name = stash_name(change);
	AUTO_FILE_STATE struct file_state state = file_state_at(changes->shelf.project, name);

	return S_ISREG(state.mode) && state.inode == change->target->state.inode;
}

bool undo_keeps_content(const struct changes *changes, const struct change *change)
{
	return S_ISREG(change->now->state.mode) && S_ISREG(change->target->state.mode) &&
	       contents_are_equal(&changes->shelf, change->now, change->target);
}

static int set_mode(int dir, const char *name, mode_t mode)
{
	return or_errno(fchmodat(dir, name, mode & 07777, AT_SYMLINK_NOFOLLOW));
}

static int set_attributes(const struct changes *changes, int dir, const char *name,
			  const struct file_state *wanted)
{
	AUTO_FILE_STATE struct file_state now = file_state_at(dir, name);
	bool sets_extended = changes->has_attributes && !streq(now.attributes, wanted->attributes);
	int r = sets_extended ? set_mode(dir, name, now.mode | S_IWUSR)
					?: xattrs_set(dir, name, wanted->attributes)
			      : 0;

	return r
		       ?: sets_extended || now.mode != wanted->mode
			  ? set_mode(dir, name, wanted->mode)
			  : 0;
}

/* A directory that the session made read-only is opened up for as long as we work in it. */
struct workplace {
	int dir;
	mode_t mode; /* to put back, or 0 */
};

static struct workplace enter(const struct changes *changes, const struct change *change)
{
	struct workplace place = { open_parent_below(changes->shelf.project, change->path) };
	struct stat st;

	if (fstat(place.dir, &st) == 0 && !(st.st_mode & S_IWUSR) &&
	    set_mode(place.dir, ".", st.st_mode | S_IWUSR) == 0)
		place.mode = st.st_mode;
	return place;
}

static void leave(struct workplace *place)
{
	if (place->mode)
		set_mode(place->dir, ".", place->mode);
	close_fd(&place->dir);
}

#define AUTO_LEAVE __attribute__((cleanup(leave)))

/* Another undo must be able to work out the same merge, when the file that moved has gone. */
static int save_merged_parts(struct undoing *undoing, const struct change *change)
{
	int r = 0;

	FOR_EACH_RUN(run, change)
		if (change->is_shared && S_ISREG(run->before->state.mode))
			r = r ?: content_save_live(&undoing->changes->shelf, run->before);
	return r;
}

static int stash(struct undoing *undoing, const struct change *change)
{
	const struct change *holder = change->moved_to;

	if (!holder || undo_has_stashed(undoing->changes, change))
		return 0;

	AUTO_LEAVE struct workplace place = enter(undoing->changes, holder);
	g_autofree char *name = stash_name(change);

	return or_errno(renameat2(place.dir, path_name(holder->path),
				  undoing->changes->shelf.project, name, RENAME_NOREPLACE));
}

/* Removes what is there, unless a rename can replace it in one step. */
static int clear_away(struct undoing *undoing, const struct change *change)
{
	mode_t now = change->now->state.mode, wanted = change->target->state.mode;

	if (!now || change->is_taken || (wanted && S_ISDIR(wanted) == S_ISDIR(now)))
		return 0;

	AUTO_LEAVE struct workplace place = enter(undoing->changes, change);
	int r = rescue_file(&undoing->rescue, change, place.dir, true);

	if (r == 0 &&
	    unlinkat(place.dir, path_name(change->path), S_ISDIR(now) ? AT_REMOVEDIR : 0) < 0)
		r = errno == ENOENT ? 0 : -errno;
	return r;
}

static int write_content(const struct changes *changes, const struct change *change, int dir,
			 const char *name, int flags)
{
	AUTO_CLOSE int from = content_open(&changes->shelf, change->target);
	AUTO_CLOSE int to = MIN(from, 0)
				    ?: open_without_symlinks(dir, name, O_WRONLY | flags,
							     flags & O_CREAT ? 0600 : 0, 0);
	int r = MIN(to, 0) ?: file_copy(from, to);

	/* A merged file can be made again only from what it replaces. */
	if (r == 0 && content_of(change->target)->merged)
		r = or_errno(fsync(to));
	return r ?: set_attributes(changes, dir, name, &change->target->state);
}

static bool link_temporary(const struct undoing *undoing, const struct change *change, int dir)
{
	const struct shelf *shelf = &undoing->changes->shelf;
	const struct other_name *other =
		g_hash_table_lookup(undoing->other_names, &change->before->state.inode);
	AUTO_CLOSE int from = other && other->path &&
					      versions_agree(undoing->changes, change,
							     other->version, change->target)
				      ? open_parent_below(shelf->project, other->path)
				      : -1;

	return from >= 0 && linkat(from, path_name(other->path), dir, UNDO_TEMPORARY, 0) == 0;
}

static int make_temporary(const struct undoing *undoing, const struct change *change, int dir)
{
	const struct file_state *wanted = &change->target->state;

	unlinkat(dir, UNDO_TEMPORARY, 0);
	if (S_ISLNK(wanted->mode))
		return or_errno(symlinkat(wanted->target ?: "", dir, UNDO_TEMPORARY));
	if (S_ISFIFO(wanted->mode))
		return or_errno(mkfifoat(dir, UNDO_TEMPORARY, 0600))
			       ?: set_mode(dir, UNDO_TEMPORARY, wanted->mode);
	return link_temporary(undoing, change, dir)
		       ? 0
		       : write_content(undoing->changes, change, dir, UNDO_TEMPORARY,
				       O_CREAT | O_EXCL);
}

/* A name that it has got since, as in a backup, is not the session's to change. */
static bool had_other_names(const struct change *change)
{
	return change->before->state.has_other_names || change->after->state.has_other_names;
}

static int replace(struct undoing *undoing, const struct change *change, int dir)
{
	const struct changes *changes = undoing->changes;
	const struct file_state *now = &change->now->state;
	const char *name = path_name(change->path);

	if (undo_keeps_content(changes, change))
		return set_attributes(changes, dir, name, &change->target->state);
	/* A new file would leave its other names as the session made them. */
	if (now->has_other_names && had_other_names(change) && !change->is_taken &&
	    S_ISREG(change->target->state.mode) && now->inode == change->before->state.inode)
		return rescue_file(&undoing->rescue, change, dir, false)
			       ?: set_mode(dir, name, now->mode | S_IWUSR)
			       ?: write_content(changes, change, dir, name, O_TRUNC);

	int r = make_temporary(undoing, change, dir)
			?: rescue_file(&undoing->rescue, change, dir, true)
			?: or_errno(renameat(dir, UNDO_TEMPORARY, dir, name));

	unlinkat(dir, UNDO_TEMPORARY, 0);
	return r;
}

static int bring_back(struct undoing *undoing, const struct change *change)
{
	const struct changes *changes = undoing->changes;
	const struct file_state *wanted = &change->target->state;

	if (!wanted->mode)
		return 0;

	AUTO_LEAVE struct workplace place = enter(changes, change);
	const char *name = path_name(change->path);
	g_autofree char *stashed = change->moved_to ? stash_name(change) : NULL;
	struct other_name *other =
		g_hash_table_lookup(undoing->other_names, &change->before->state.inode);
	int r = MIN(place.dir, 0);

	if (r == 0 && S_ISDIR(wanted->mode))
		return mkdirat(place.dir, name, 0700) < 0 && errno != EEXIST
			       ? -errno
			       : set_attributes(changes, place.dir, name, wanted);
	if (r == 0 && stashed)
		r = set_attributes(changes, changes->shelf.project, stashed, wanted)
			    ?: rescue_file(&undoing->rescue, change, place.dir, true)
			    ?: or_errno(renameat(changes->shelf.project, stashed, place.dir, name));
	else if (r == 0)
		r = replace(undoing, change, place.dir);
	if (r == 0 && other && !other->path)
		*other = (struct other_name){ g_strdup(change->path), change->target };
	return r;
}

static int each_step(struct undoing *undoing,
		     int (*step)(struct undoing *undoing, const struct change *change),
		     bool content_first, struct error *err)
{
	const GPtrArray *list = undoing->changes->list;

	for (guint i = 0; i < list->len; i++) {
		const struct change *change = list->pdata[content_first ? list->len - 1 - i : i];
		int r = change->to_undo ? step(undoing, change) : 0;

		progress_show("undoing", ++undoing->steps, 4 * (int64_t)list->len);
		if (r < 0) {
			error_errno(err, r, "cannot undo the change to %s", change->path);
			return error_hint(
				err, r, "nothing is lost; mend that, and run the same undo again");
		}
	}
	return 0;
}

static bool note_other_name(const struct moved_name *name, void *data)
{
	struct undoing *undoing = data;
	struct changes *changes = undoing->changes;
	struct other_name *other =
		S_ISREG(name->type) ? g_hash_table_lookup(undoing->other_names,
							  &(int64_t){ (int64_t)name->st->st_ino })
				    : NULL;
	const char *path = other ? name->from + strlen(changes->session->dirs.project) + 1 : NULL;
	const struct change *change = path ? change_at(changes, path) : NULL;

	if (other && !other->path && !(change && change->to_undo)) {
		other->path = g_strdup(path);
		other->version = version_now(&changes->shelf, other->path);
	}
	return true;
}

static void other_name_free(void *other)
{
	g_free(((struct other_name *)other)->path);
	g_free(other);
}

/* A file that comes back is linked to the names that it had, even those that the session left
 * alone. */
static void find_other_names(struct undoing *undoing)
{
	const char *project = undoing->changes->session->dirs.project;

	FOR_EACH_PTR(const struct change, change, undoing->changes->list) {
		struct file_state *was = &change->before->state;

		if (change->to_undo && was->has_other_names)
			g_hash_table_insert(undoing->other_names, &was->inode,
					    g_new0(struct other_name, 1));
	}
	if (g_hash_table_size(undoing->other_names))
		tree_each_moved(project, project, note_other_name, undoing);
}

/* A later undo should see what that directory holds by then. */
static gboolean stays_as_it_is(void *directory, void *entries, void *changes)
{
	const struct change *change = change_at(changes, directory);
	bool is_touched = (change && change->to_undo) || moves_listing_was_saved(entries);
	GHashTableIter each;
	void *name;

	for (g_hash_table_iter_init(&each, entries);
	     !is_touched && g_hash_table_iter_next(&each, &name, NULL);) {
		g_autofree char *path = g_build_filename(directory, name, NULL);

		change = change_at(changes, path);
		is_touched = change && change->to_undo;
	}
	return !is_touched;
}

static int begin(struct undoing *undoing, struct error *err)
{
	struct changes *changes = undoing->changes;
	int *files = &changes->shelf.files;

	g_mkdir_with_parents(changes->files_path, 0700);
	if (*files < 0)
		*files = open(changes->files_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	int r = rescue_begin(&undoing->rescue, changes->files_path);
	AUTO_CLOSE int marker =
		r
			?: or_errno(openat(*files, MARKER,
					   O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));

	if (marker < 0)
		return error_errno(err, marker, "cannot keep what undo would replace in %s",
				   changes->files_path);
	find_other_names(undoing);
	if (changes->journal.listings)
		g_hash_table_foreach_remove(changes->journal.listings, stays_as_it_is, changes);
	return moves_save_listings(&changes->journal, changes->files_path, err);
}

int changes_undo(struct changes *changes, char **ret_kept, struct error *err)
{
	g_autoptr(GHashTable) other_names =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, other_name_free);
	struct undoing undoing = { changes, .other_names = other_names };
	int r = begin(&undoing, err);

	r = r ?: each_step(&undoing, save_merged_parts, false, err);
	r = r ?: each_step(&undoing, stash, false, err);
	r = r ?: each_step(&undoing, clear_away, true, err);
	r = r ?: each_step(&undoing, bring_back, false, err);
	progress_end();
	if (r == 0)
		unlinkat(changes->shelf.files, MARKER, 0);
	if (r == 0)
		undone_note(changes);
	*ret_kept = rescue_end(&undoing.rescue);
	return r;
}
