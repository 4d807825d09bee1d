#include "tracer/monitor/backup.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>

#include "agenttrace/common/path.h"
#include "tracer/recorder/queue.h"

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
	char relative[];
};

struct backup {
	struct session *session;
	const char *project;
	int project_fd;
	char *directory;
	int directory_fd;
	GHashTable *by_path;
	GPtrArray *touched;
	int64_t bytes;
	int results;
};

struct backup *backup_new(struct session *session, const char *record)
{
	const char *project = session->options->dirs->project;

	if (!project || session->options->keep_nothing)
		return NULL;

	struct backup *backup = g_new0(struct backup, 1);

	*backup = (struct backup){ session,
				   project,
				   open(project, O_PATH | O_DIRECTORY | O_CLOEXEC),
				   record_files_directory(record),
				   -1,
				   g_hash_table_new(g_str_hash, g_str_equal),
				   g_ptr_array_new() };
	return backup;
}

static int directory(struct backup *backup)
{
	if (backup->directory_fd < 0 && (mkdir(backup->directory, 0700) == 0 || errno == EEXIST))
		backup->directory_fd = open(backup->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return backup->directory_fd;
}

static int copy_in(struct backup *backup, int from, const char *name)
{
	if (from < 0)
		return from;

	AUTO_CLOSE int to = or_errno(
		openat(directory(backup), "new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	int r = to < 0 ? to : file_copy(from, to);

	if (r == 0)
		r = or_errno(renameat(backup->directory_fd, "new", backup->directory_fd, name));
	if (r < 0)
		unlinkat(backup->directory_fd, "new", 0);
	return r;
}

static int open_to_copy(int dir, const char *name)
{
	return open_without_symlinks(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, 0);
}

static const char *reason_not_to_keep(const struct backup *backup, const char *path,
				      const struct file_state *state)
{
	if (sensitive_holds_secrets(backup->session->sensitive, path))
		return NOT_KEPT_SECRET;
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

/* @place is where @path leads, or NULL. With @doomed, the file is about to lose that name. */
static void touch(struct backup *backup, const char *path, const struct resolved_path *place,
		  bool doomed)
{
	const char *below = path_after(path, backup->project);

	if (!below || !*below)
		return;

	struct touched *touched = g_hash_table_lookup(backup->by_path, below + 1);

	if (touched && touched->linked)
		make_private(backup, touched);
	if (touched || backup->touched->len > MOST_PATHS ||
	    sensitive_find(backup->session->sensitive, SENSITIVE_OURS, path))
		return;
	if (backup->touched->len == MOST_PATHS) {
		queue_change(
			backup->session->queue,
			&(struct change_row){ add_touched(backup, "")->id, .path = "",
					      .why_not = "more than 200,000 paths were touched" });
		return;
	}
	touched = add_touched(backup, below + 1);

	bool known_absent = place && place->error == ENOENT;
	AUTO_CLOSE int dir =
		known_absent ? -1 : open_parent_below(backup->project_fd, touched->relative);
	struct change_row row = { touched->id, .path = touched->relative };

	if (dir >= 0)
		row.state = file_state_at(dir, path_name(path));
	touched->existed = row.state.mode;
	if (S_ISREG(row.state.mode))
		row.why_not = reason_not_to_keep(backup, path, &row.state);
	if (S_ISREG(row.state.mode) && !row.why_not)
		keep_content(backup, touched, dir, doomed, &row);
	queue_change(backup->session->queue, &row);
	g_free(row.state.target);
}

/* Moving a directory changes every path in it, at both ends. */
static void touch_content(struct backup *backup, const struct resolved_path *from,
			  const struct resolved_path *to)
{
	if (!resolved_path_exists(from) || !S_ISDIR(from->st.st_mode) ||
	    (!path_is_within(from->path, backup->project) &&
	     !path_is_within(to->path, backup->project)))
		return;

	FTS *tree = fts_open((char *[]){ from->path, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		g_autofree char *target =
			g_strconcat(to->path, entry->fts_path + strlen(from->path), NULL);

		touch(backup, entry->fts_path, NULL, false);
		touch(backup, target, NULL, false);
	}
	if (tree)
		fts_close(tree);
}

void backup_before(struct backup *backup, const struct request *req)
{
	const struct event *event = &req->event;
	bool exchange = event->op == OP_RENAME && (req->flags & RENAME_EXCHANGE);

	if (!backup || req->answer != ANSWER_CONTINUE || req->at.dir < 0 ||
	    (!op_changes_files(event->op) && event->op != OP_LISTEN) ||
	    (event->result > 0 && event->result != EACCES))
		return;
	/*
	 * A new link changes nothing by itself, but a write through it would pass the old name by.
	 */
	if (!req->at.deleted)
		touch(backup, req->at.path, &req->at, event->op == OP_DELETE);
	if (req->to.dir < 0)
		return;
	touch(backup, req->to.path, &req->to, event->op == OP_RENAME && !exchange);
	if (event->op == OP_RENAME)
		touch_content(backup, &req->at, &req->to);
	if (exchange)
		touch_content(backup, &req->to, &req->at);
}

static bool keep_result(struct backup *backup, const struct touched *touched, int dir,
			const struct file_state *state)
{
	g_autofree char *path = g_build_filename(backup->project, touched->relative, NULL);

	if (!S_ISREG(state->mode) || state->size > LARGEST_RESULT ||
	    (backup->results >= MOST_RESULTS && !touched->existed) ||
	    g_str_has_prefix(touched->relative, ".git/objects/") ||
	    reason_not_to_keep(backup, path, state))
		return false;

	AUTO_CLOSE int from = open_to_copy(dir, path_name(path));
	g_autofree char *name = record_kept_name(touched->id, true);

	if ((!touched->existed && file_is_binary(from)) || copy_in(backup, from, name) < 0)
		return false;
	backup->results++;
	backup->bytes += state->size;
	return true;
}

void backup_finish(struct backup *backup)
{
	if (!backup)
		return;
	FOR_EACH_PTR(struct touched, touched, backup->touched) {
		AUTO_CLOSE int dir = open_parent_below(backup->project_fd, touched->relative);
		struct change_row row = { touched->id, true, touched->relative,
					  file_state_at(dir, path_name(touched->relative)) };

		if (touched->linked)
			make_private(backup, touched);
		row.stored = keep_result(backup, touched, dir, &row.state);
		queue_change(backup->session->queue, &row);
		g_free(row.state.target);
	}
}
