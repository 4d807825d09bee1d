/*
 * Carrying out what was allowed for its content. The session may still hold the reviewed file open,
 * or have another name for it, so a new file with the reviewed bytes takes its place.
 */
#include <fcntl.h>
#include <stdio.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "tracer/broker/broker.h"

int broker_install(int dir, const char *name, GBytes *content, int from, const struct stat *like,
		   unsigned flags)
{
	static atomic_uint count;
	g_autofree char *draft = g_strdup_printf(OUR_DRAFT_PREFIX "%d-%" G_GINT64_FORMAT "-%u",
						 getpid(), g_get_real_time(), count++);
	AUTO_CLOSE int file =
		or_errno(openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

	if (file < 0)
		return file;

	int r = content ? file_write(file, content) : file_copy(from, file);

	r = r ?: or_errno(fchmod(file, (like->st_mode & ACCESSPERMS & ~(mode_t)S_IWOTH) | S_IRUSR));
	/* git goes by its index's time, to tell which files may have changed unseen. */
	r = r ?: or_errno(futimens(file, (struct timespec[]){ like->st_atim, like->st_mtim }));
	/* A hook that is open for writing cannot be run. */
	close_fd(&file);
	r = r ?: or_errno(renameat2(dir, draft, dir, name, flags));
	if (r < 0)
		unlinkat(dir, draft, 0);
	return r;
}

void broker_save(struct job *job)
{
	const struct call *call = job->call;
	const struct resolved_path *file = call_destination(call);
	const struct save *save = call->save;

	if (!save || !save->content) {
		job_return(job, call_is_bound_to_fail(call) ? -call->predicted : -EFBIG);
		return;
	}

	int r = save->is_same ? 0
			      : broker_install(file->dir, file->name, save->content, -1, &save->st,
					       call->flags);

	job_return(job, r
				?: call->action == ACT_RENAME
				   ? or_errno(unlinkat(call->at.dir, call->at.name, 0))
				   : 0);
}

static int replace_by_own_copy(const char *path, GBytes *content)
{
	g_autofree char *directory = g_path_get_dirname(path);
	AUTO_CLOSE int dir = open_without_symlinks(AT_FDCWD, directory, O_PATH | O_DIRECTORY, 0, 0);
	struct stat st;
	int r = MIN(dir, 0) ?: or_errno(fstatat(dir, path_name(path), &st, AT_SYMLINK_NOFOLLOW));

	return r ?: broker_install(dir, path_name(path), content, -1, &st, 0);
}

int broker_take_in(const struct job *job)
{
	const struct intake *intake = &job->call->intake;
	GHashTableIter each;
	void *key, *value;
	int r = 0;

	if (!job->broker->policy || !intake->reviewed)
		return 0;
	for (g_hash_table_iter_init(&each, intake->reviewed);
	     !r && g_hash_table_iter_next(&each, &key, &value);)
		r = replace_by_own_copy(key, value);
	for (g_hash_table_iter_init(&each, intake->pointed_to);
	     !r && g_hash_table_iter_next(&each, &key, NULL);)
		r = throwaway_keep(&job->call->decoder->throwaways, key);
	for (g_hash_table_iter_init(&each, intake->work_trees);
	     g_hash_table_iter_next(&each, &key, &value);)
		policy_keep_work_tree(job->broker->policy, value, key);
	return r;
}
