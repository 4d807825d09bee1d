/* Carrying out a plan. Every name is reached from the project's directory, through no symlink. */
#include "forensics/changes/undo.h"

#include <fcntl.h>
#include <inttypes.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/progress.h"

#define MARKER "undo-under-way"

struct undoing {
	struct changes *changes;
	char *kept; /* the directory for what is replaced */
	bool kept_something;
	int64_t steps;
	GHashTable *restored; /* the files that are back, by the inode that they had */
};

bool undo_was_interrupted(const struct changes *changes)
{
	return faccessat(changes->files, MARKER, F_OK, 0) == 0;
}

static char *stash_name(const struct change *change)
{
	return g_strdup_printf(UNDO_TEMPORARY "-%" PRId64, change->id);
}

bool undo_has_stashed(const struct changes *changes, const struct change *change)
{
	g_autofree char *name = stash_name(change);
	struct file_state state = file_state_at(changes->project, name);

	g_free(state.target);
	return S_ISREG(state.mode) && state.inode == change->before.state.inode;
}

static int set_mode(int dir, const char *name, mode_t mode)
{
	return or_errno(fchmodat(dir, name, mode & 07777, AT_SYMLINK_NOFOLLOW));
}

/* A directory that the session made read-only is opened up for as long as we work in it. */
struct workplace {
	int dir;
	mode_t mode; /* to put back, or 0 */
};

static struct workplace enter(const struct changes *changes, const struct change *change)
{
	struct workplace place = { open_parent_below(changes->project, change->path) };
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

static int keep_replaced(struct undoing *undoing, const struct change *change, int dir,
			 const struct file_state *now)
{
	g_autofree char *path = g_build_filename(undoing->kept, change->path, NULL);
	g_autofree char *directory = g_path_get_dirname(path);

	if (!S_ISREG(now->mode) && !S_ISLNK(now->mode))
		return 0;
	if (g_mkdir_with_parents(directory, 0700) < 0)
		return -errno;
	undoing->kept_something = true;
	if (S_ISLNK(now->mode))
		return or_errno(symlink(now->target, path));

	AUTO_CLOSE int from =
		now->size > KEPT_FILE_LIMIT ? -1 : change_open_now(undoing->changes, change);

	/* What is huge or unreadable is moved there instead, if that is the same file system. */
	if (from < 0 && renameat(dir, path_name(change->path), AT_FDCWD, path) == 0)
		return or_errno(chmod(path, 0600));
	if (from < 0)
		from = change_open_now(undoing->changes, change);

	AUTO_CLOSE int to =
		from < 0 ? from
			 : or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

	return to < 0 ? to : file_copy(from, to);
}

static int stash(struct undoing *undoing, const struct change *change)
{
	const struct change *holder = change->moved_to;

	if (!holder || undo_has_stashed(undoing->changes, change))
		return 0;

	AUTO_LEAVE struct workplace place = enter(undoing->changes, holder);
	g_autofree char *name = stash_name(change);

	return or_errno(renameat2(place.dir, path_name(holder->path), undoing->changes->project,
				  name, RENAME_NOREPLACE));
}

/* Keeps what is there, and removes it unless a rename can replace it in one step. */
static int clear_away(struct undoing *undoing, const struct change *change)
{
	AUTO_LEAVE struct workplace place = enter(undoing->changes, change);
	const char *name = path_name(change->path);
	struct file_state now = file_state_at(place.dir, name);
	g_autofree char *target = now.target;
	mode_t was = change->before.state.mode;
	int r = keep_replaced(undoing, change, place.dir, &now);

	unlinkat(place.dir, UNDO_TEMPORARY, 0);
	if (r < 0 || !now.mode || (was && S_ISDIR(was) == S_ISDIR(now.mode)))
		return r;
	r = or_errno(unlinkat(place.dir, name, S_ISDIR(now.mode) ? AT_REMOVEDIR : 0));
	return r == -ENOENT ? 0 : r;
}

static int make_temporary(const struct changes *changes, const struct change *change, int dir)
{
	const struct file_state *was = &change->before.state;

	if (S_ISLNK(was->mode))
		return or_errno(symlinkat(was->target ?: "", dir, UNDO_TEMPORARY));
	if (S_ISFIFO(was->mode))
		return or_errno(mkfifoat(dir, UNDO_TEMPORARY, 0600))
			       ?: set_mode(dir, UNDO_TEMPORARY, was->mode);

	AUTO_CLOSE int from = change_open_kept(changes, change, false);
	AUTO_CLOSE int to = from < 0 ? from
				     : open_without_symlinks(dir, UNDO_TEMPORARY,
							     O_WRONLY | O_CREAT | O_EXCL, 0600, 0);

	return to < 0 ? to : file_copy(from, to) ?: or_errno(fchmod(to, was->mode & 07777));
}

/* A new file would leave its other names as the session made them. Returns -ENOENT if it has none.
 */
static int write_in_place(const struct changes *changes, const struct change *change, int dir)
{
	const char *name = path_name(change->path);
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode) ||
	    st.st_nlink < 2 || (int64_t)st.st_ino != change->before.state.inode)
		return -ENOENT;

	int r = set_mode(dir, name, st.st_mode | S_IWUSR);
	AUTO_CLOSE int from = r ?: change_open_kept(changes, change, false);
	AUTO_CLOSE int to =
		from < 0 ? from : open_without_symlinks(dir, name, O_WRONLY | O_TRUNC, 0, 0);

	return to < 0 ? to : file_copy(from, to) ?: or_errno(fchmod(to, change->before.state.mode & 07777));
}

/* Whether the file had another name that is back, from which it has now linked the temporary one.
 */
static bool link_temporary(const struct undoing *undoing, const struct change *change, int dir)
{
	const struct file_state *was = &change->before.state;
	const struct change *twin = g_hash_table_lookup(undoing->restored, &was->inode);
	AUTO_CLOSE int from = twin && twin->before.state.modified == was->modified &&
					      twin->before.state.mode == was->mode
				      ? open_parent_below(undoing->changes->project, twin->path)
				      : -1;

	return from >= 0 && linkat(from, path_name(twin->path), dir, UNDO_TEMPORARY, 0) == 0;
}

static int bring_file_back(struct undoing *undoing, const struct change *change, int dir)
{
	bool is_regular = S_ISREG(change->before.state.mode);
	int r = is_regular ? write_in_place(undoing->changes, change, dir) : -ENOENT;

	if (r == -ENOENT) {
		r = is_regular && link_temporary(undoing, change, dir)
			    ? 0
			    : make_temporary(undoing->changes, change, dir);
		r = r ?: or_errno(renameat(dir, UNDO_TEMPORARY, dir, path_name(change->path)));
	}
	if (r == 0 && is_regular)
		g_hash_table_insert(undoing->restored, (void *)&change->before.state.inode,
				    (void *)change);
	return r;
}

static int bring_back(struct undoing *undoing, const struct change *change)
{
	const struct changes *changes = undoing->changes;
	mode_t was = change->before.state.mode;

	if (!was)
		return 0;

	AUTO_LEAVE struct workplace place = enter(changes, change);
	const char *name = path_name(change->path);
	g_autofree char *stashed = stash_name(change);

	if (place.dir < 0)
		return place.dir;
	if (S_ISDIR(was))
		return mkdirat(place.dir, name, 0700) < 0 && errno != EEXIST
			       ? -errno
			       : set_mode(place.dir, name, was);
	if (change->moved_to)
		return set_mode(changes->project, stashed, was)
			       ?: or_errno(renameat(changes->project, stashed, place.dir, name));
	return bring_file_back(undoing, change, place.dir);
}

static int each_step(struct undoing *undoing,
		     int (*step)(struct undoing *undoing, const struct change *change),
		     bool content_first, struct error *err)
{
	const GPtrArray *list = undoing->changes->list;

	for (guint i = 0; i < list->len; i++) {
		const struct change *change = list->pdata[content_first ? list->len - 1 - i : i];
		int r = change->to_undo ? step(undoing, change) : 0;

		progress_show("undoing", ++undoing->steps, 3 * (int64_t)list->len);
		if (r < 0) {
			error_errno(err, r, "cannot undo the change to %s", change->path);
			return error_hint(
				err, r, "nothing is lost; mend that, and run the same undo again");
		}
	}
	return 0;
}

static int begin(struct undoing *undoing, struct error *err)
{
	struct changes *changes = undoing->changes;

	g_mkdir_with_parents(changes->files_path, 0700);
	if (changes->files < 0)
		changes->files = open(changes->files_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	AUTO_CLOSE int marker =
		openat(changes->files, MARKER, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (marker < 0 || !g_mkdtemp(undoing->kept))
		return error_errno(err, -errno, "cannot keep what undo would replace in %s",
				   changes->files_path);
	return 0;
}

int changes_undo(struct changes *changes, char **ret_kept, struct error *err)
{
	g_autofree char *kept =
		g_build_filename(changes->files_path, RECORD_REPLACED "XXXXXX", NULL);
	g_autoptr(GHashTable) restored = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct undoing undoing = { changes, kept, .restored = restored };
	int r = begin(&undoing, err);

	r = r ?: each_step(&undoing, stash, false, err);
	r = r ?: each_step(&undoing, clear_away, true, err);
	r = r ?: each_step(&undoing, bring_back, false, err);
	progress_end();
	if (r == 0)
		unlinkat(changes->files, MARKER, 0);
	if (!undoing.kept_something)
		rmdir(kept);
	*ret_kept = undoing.kept_something ? g_steal_pointer(&kept) : NULL;
	return r;
}
