#include "tracer/monitor/backup.h"

#include <fcntl.h>
#include <stdio.h>

#include "agenttrace/common/path.h"
#include "agenttrace/schema/record.h"

enum {
	MOST_PATHS = 200000,
	/*
	 * The session's result is copied too, for small text files, so that later edits cannot blur
	 * a diff.
	 */
	LARGEST_RESULT = 1 << 20,
	MOST_RESULTS = 2000,
};

struct touched {
	int64_t id;
	bool linked; /* the kept file is a hard link, which is safe only once the name has gone */
	bool existed;
	bool is_busy; /* a thread is copying it; the rest is that thread's until then */
	char relative[];
};

struct backup {
	const struct session *session;
	const char *project;
	int project_fd;
	const char *directory;
	atomic_int directory_fd;
	GHashTable *by_path;
	GPtrArray *touched;
	GHashTable *by_identity; /* the struct change_rows of kept files that had several names */
	atomic_int_least64_t bytes;
	int results;
	atomic_bool has_linked_files;
	GMutex lock; /* for the three tables, and each is_busy */
	GCond copied;
};

struct backup *backup_new(const struct session *session)
{
	const char *project = session->setup->dirs.project;

	if (!project || !session->setup->backups)
		return NULL;

	struct backup *backup = g_new0(struct backup, 1);

	*backup = (struct backup){ session,
				   project,
				   open(project, O_PATH | O_DIRECTORY | O_CLOEXEC),
				   session->setup->backups,
				   -1,
				   g_hash_table_new(g_str_hash, g_str_equal),
				   g_ptr_array_new(),
				   string_table_new(g_free) };
	return backup;
}

static int directory(struct backup *backup)
{
	if (backup->directory_fd < 0 && (mkdir(backup->directory, 0700) == 0 || errno == EEXIST)) {
		AUTO_CLOSE int fd = open(backup->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (atomic_compare_exchange_strong(&backup->directory_fd, &(int){ -1 }, fd))
			take_fd(&fd);
	}
	return backup->directory_fd;
}

static int copy_in(struct backup *backup, int from, const char *name)
{
	if (from < 0)
		return from;

	g_autofree char *draft = g_strconcat(name, ".new", NULL);
	AUTO_CLOSE int to = or_errno(
		openat(directory(backup), draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	int r = to < 0 ? to : file_copy(from, to);

	if (r == 0)
		r = or_errno(renameat(backup->directory_fd, draft, backup->directory_fd, name));
	if (r < 0)
		unlinkat(backup->directory_fd, draft, 0);
	return r;
}

static int open_to_copy(int dir, const char *name)
{
	return open_without_symlinks(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, 0);
}

static const char *reason_not_to_keep(const struct backup *backup, const struct file_state *state)
{
	if (state->size > KEPT_FILE_LIMIT)
		return "it is larger than 64 MiB";
	return backup->bytes + state->size > KEPT_SESSION_LIMIT
		       ? "the session's copies had reached 1 GiB"
		       : NULL;
}

static bool is_only_name(int dir, const char *name)
{
	struct stat st;

	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_nlink == 1;
}

static void keep_content(struct backup *backup, struct touched *touched, int dir, bool doomed,
			 struct change_row *row)
{
	const char *name = path_name(touched->relative);
	g_autofree char *kept = record_kept_name(touched->id, false);

	touched->linked = doomed && is_only_name(dir, name) &&
			  linkat(dir, name, directory(backup), kept, 0) == 0;

	AUTO_CLOSE int from = touched->linked ? -1 : open_to_copy(dir, name);
	int r = touched->linked ? 0 : copy_in(backup, from, kept);

	row->stored = r == 0;
	row->why_not = r == 0 ? NULL : strerror(-r);
	backup->bytes += row->stored ? row->state.size : 0;
}

/* The removal did not happen after all, or the file got another name first. */
static void make_private(struct backup *backup, struct touched *touched)
{
	g_autofree char *kept = record_kept_name(touched->id, false);
	bool is_ours_alone = is_only_name(backup->directory_fd, kept);
	AUTO_CLOSE int shared = is_ours_alone ? -1 : open_to_copy(backup->directory_fd, kept);

	if ((is_ours_alone ? fchmodat(backup->directory_fd, kept, 0600, 0)
			   : copy_in(backup, shared, kept)) < 0)
		unlinkat(backup->directory_fd, kept, 0);
	touched->linked = false;
}

static struct touched *add_touched(struct backup *backup, const char *relative)
{
	struct touched *touched = g_malloc0(sizeof(*touched) + strlen(relative) + 1);

	memcpy(touched->relative, relative, strlen(relative) + 1);
	g_ptr_array_add(backup->touched, touched);
	touched->id = backup->touched->len;
	g_hash_table_insert(backup->by_path, touched->relative, touched);
	return touched;
}

/* The entry for @relative, marked busy; or NULL if there is nothing to do for it. */
static struct touched *take_turn(struct backup *backup, const char *relative, bool *ret_is_new)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backup->lock);
	struct touched *touched = g_hash_table_lookup(backup->by_path, relative);

	while (touched && touched->is_busy)
		g_cond_wait(&backup->copied, &backup->lock);
	if (!touched && backup->touched->len == MOST_PATHS)
		outbox_put(
			backup->session->outbox, MESSAGE_CHANGE,
			&(struct change_row){ add_touched(backup, "")->id, .path = "",
					      .why_not = "more than 200,000 paths were touched" });
	if (touched ? !touched->linked : backup->touched->len > MOST_PATHS)
		return NULL;
	*ret_is_new = !touched;
	touched = touched ?: add_touched(backup, relative);
	touched->is_busy = true;
	return touched;
}

/* The session may have changed the file under another of its names, and its copy is then that
 * name's. */
static void keep_file(struct backup *backup, struct touched *touched, int dir, bool doomed,
		      struct change_row *row)
{
	const char *name = path_name(touched->relative);
	bool has_others = !is_only_name(dir, name);
	g_autofree char *identity =
		has_others || backup->has_linked_files ? file_identity(dir, name, NULL) : NULL;

	g_mutex_lock(&backup->lock);

	const struct change_row *first =
		identity ? g_hash_table_lookup(backup->by_identity, identity) : NULL;

	g_mutex_unlock(&backup->lock);

	g_autofree char *its_copy = first ? record_kept_name(first->id, false) : NULL;
	g_autofree char *kept = record_kept_name(touched->id, false);

	if (first && linkat(backup->directory_fd, its_copy, backup->directory_fd, kept, 0) == 0) {
		row->state = first->state;
		row->stored = true;
		return;
	}
	keep_content(backup, touched, dir, doomed, row);
	if (!has_others || !identity || !row->stored)
		return;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backup->lock);

	backup->has_linked_files = true;
	if (!g_hash_table_contains(backup->by_identity, identity))
		g_hash_table_insert(backup->by_identity, g_steal_pointer(&identity),
				    g_memdup2(row, sizeof(*row)));
}

static void keep_original(struct backup *backup, struct touched *touched, const char *path,
			  bool is_absent, bool doomed)
{
	AUTO_CLOSE int dir =
		is_absent ? -1 : open_parent_below(backup->project_fd, touched->relative);
	struct change_row row = { touched->id, .path = touched->relative };

	if (dir >= 0)
		row.state = file_state_at(dir, path_name(path));
	touched->existed = row.state.mode;
	if (S_ISREG(row.state.mode))
		row.why_not = reason_not_to_keep(backup, &row.state);
	if (S_ISREG(row.state.mode) && !row.why_not)
		keep_file(backup, touched, dir, doomed, &row);
	outbox_put(backup->session->outbox, MESSAGE_CHANGE, &row);
	g_free(row.state.target);
}

/* @place is where @path leads, or NULL. With @doomed, the file is about to lose that name. */
static void touch(struct backup *backup, const char *path, const struct resolved_path *place,
		  bool doomed)
{
	const char *below = path_after(path, backup->project);
	bool is_new = false;

	if (!below || !*below || session_is_sensitive(backup->session, SENSITIVE_OURS, path))
		return;

	struct touched *touched = take_turn(backup, below + 1, &is_new);

	if (!touched)
		return;
	if (is_new)
		keep_original(backup, touched, path, place && place->error == ENOENT, doomed);
	else
		make_private(backup, touched);

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backup->lock);

	touched->is_busy = false;
	g_cond_broadcast(&backup->copied);
}

static bool touch_both(const struct moved_name *name, void *backup)
{
	touch(backup, name->from, NULL, false);
	touch(backup, name->to, NULL, false);
	return true;
}

/* Moving a directory changes every path in it, at both ends. */
static void touch_content(struct backup *backup, const struct resolved_path *from,
			  const struct resolved_path *to)
{
	if (!resolved_path_exists(from) || !S_ISDIR(from->st.st_mode) ||
	    (!path_is_within(from->path, backup->project) &&
	     !path_is_within(to->path, backup->project)))
		return;
	tree_each_moved(from->path, to->path, touch_both, backup);
}

void backup_before(struct backup *backup, const struct call *call)
{
	bool exchange = call_is_exchange(call);

	/* A predicted EACCES may be wrong, so it does not count as bound to fail here. */
	if (!backup || call->at.dir < 0 || (!op_changes_files(call->op) && call->op != OP_LISTEN) ||
	    (call_is_bound_to_fail(call) && call->predicted != EACCES))
		return;
	/* A link's old name too: a write through the new one would change it without naming it. */
	if (!call->at.deleted)
		touch(backup, call->at.path, &call->at, call->op == OP_DELETE);
	if (call->to.dir < 0)
		return;
	touch(backup, call->to.path, &call->to, call->op == OP_RENAME && !exchange);
	if (call->op == OP_RENAME)
		touch_content(backup, &call->at, &call->to);
	if (exchange)
		touch_content(backup, &call->to, &call->at);
}

static bool keep_result(struct backup *backup, const struct touched *touched, int dir,
			const struct file_state *state)
{
	/* git rewrites it with no change of meaning, which only its content can show. */
	bool is_index =
		streq(path_name(touched->relative), "index") && strstr(touched->relative, ".git/");

	if (!S_ISREG(state->mode) || (state->size > LARGEST_RESULT && !is_index) ||
	    (backup->results >= MOST_RESULTS && !touched->existed && !is_index) ||
	    g_str_has_prefix(touched->relative, ".git/objects/") ||
	    reason_not_to_keep(backup, state))
		return false;

	AUTO_CLOSE int from = open_to_copy(dir, path_name(touched->relative));
	g_autofree char *name = record_kept_name(touched->id, true);

	if ((!touched->existed && !is_index && file_is_binary(from)) ||
	    copy_in(backup, from, name) < 0)
		return false;
	backup->results++;
	backup->bytes += state->size;
	return true;
}

void backup_finish(struct backup *backup, atomic_uint *progress)
{
	if (!backup)
		return;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backup->lock);

	FOR_EACH_PTR(struct touched, touched, backup->touched) {
		/*
		 * Its copy is stuck in a file system, so the call that would change it never ran.
		 */
		if (touched->is_busy)
			continue;

		AUTO_CLOSE int dir = open_parent_below(backup->project_fd, touched->relative);
		struct change_row row = { touched->id, true, touched->relative,
					  file_state_at(dir, path_name(touched->relative)) };

		if (touched->linked)
			make_private(backup, touched);
		row.stored = keep_result(backup, touched, dir, &row.state);
		outbox_put(backup->session->outbox, MESSAGE_CHANGE, &row);
		++*progress;
		g_free(row.state.target);
	}
}
