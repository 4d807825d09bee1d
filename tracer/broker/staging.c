#include "tracer/broker/staging.h"

#include <fcntl.h>
#include <sys/file.h>

#include "agenttrace/common/files.h"
#include "tracer/broker/broker.h"
#include "tracer/broker/tell.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/image.h"
#include "tracer/tracee/memory.h"

enum {
	MOST_OPEN = 256,
};

struct staging {
	call_dispatcher *dispatch;
	const void *data;
	atomic_uint count;
	GMutex lock;
	GCond settled;
	GSList *open;
};

/* Each has a thread, which waits for it to be closed. */
struct staged {
	struct stand_in stand_in;
	const struct broker *broker;
	const struct decoder *decoder;
	struct caller caller; /* only who it was */
	int stream;	      /* its stderr */
};

struct staging *staging_new(call_dispatcher *dispatch, const void *data)
{
	return g_memdup2(&(struct staging){ dispatch, data }, sizeof(struct staging));
}

/*
 * The caller's open file holds a lock, which ends with its last descriptor or mapping. If the
 * caller ends it sooner, only its later writes are lost.
 */
static bool await_close(const struct staged *staged, int flags)
{
	int r;

	while ((r = flock(staged->stand_in.content, LOCK_SH | flags)) < 0 && errno == EINTR)
		;
	return r == 0;
}

static void staged_free(struct staged *staged)
{
	close_fd(&staged->stand_in.dir);
	close_fd(&staged->stand_in.content);
	close_fd(&staged->stream);
	program_unref(staged->caller.program);
	g_free(staged->stand_in.name);
	g_free(staged);
}

static void remove_if_new(const struct stand_in *stand_in)
{
	struct stat st;

	if (stand_in->is_new &&
	    fstatat(stand_in->dir, stand_in->name, &st, AT_SYMLINK_NOFOLLOW) == 0 && !st.st_size)
		unlinkat(stand_in->dir, stand_in->name, 0);
}

static void *settle(void *data)
{
	struct staged *staged = data;
	struct staging *staging = staged->broker->staging;

	await_close(staged, 0);

	struct call call = call_new(staged->decoder, &staged->caller, ACT_CLOSED);

	call.stand_in = &staged->stand_in;
	if (!staging->dispatch(staging->data, &call)) {
		remove_if_new(&staged->stand_in);
		/* Its writes have not failed, so it will not exit with a failure. */
		teller_tell(staged->broker, staged->caller.process_id, staged->stream);
	}
	g_mutex_lock(&staging->lock);
	staging->open = g_slist_remove(staging->open, staged);
	staging->count--;
	g_cond_broadcast(&staging->settled);
	g_mutex_unlock(&staging->lock);
	staged_free(staged);
	return NULL;
}

void staging_catch_up(struct staging *staging)
{
	if (!staging || !staging->count)
		return;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&staging->lock);

	for (const GSList *item = staging->open; item;) {
		bool is_closed = await_close(item->data, LOCK_NB);

		if (is_closed)
			g_cond_wait(&staging->settled, &staging->lock);
		item = is_closed ? staging->open : item->next;
	}
}

/* An empty file is harmless, and makes the name behave as it should until the bytes come. */
static int make_empty(const struct job *job, struct stat *ret)
{
	int r = job_enter_fs(job);
	AUTO_CLOSE int file =
		r
			?: resolved_path_open(&job->call->at, O_RDONLY | O_CREAT | O_EXCL,
					      job->call->mode & ACCESSPERMS);

	job_leave_fs();
	return MIN(file, 0) ?: or_errno(fstat(file, ret));
}

/* Returns the caller's descriptor, or -errno. */
static int prepare(const struct job *job, struct stand_in *stand_in)
{
	const struct call *call = job->call;
	bool starts_empty = call->op == OP_CREATE || (call->flags & O_TRUNC);
	AUTO_CLOSE int old = starts_empty ? -1 : image_open(&call->at);
	g_autoptr(GBytes) content = starts_empty
					    ? g_bytes_new(NULL, 0)
					    : file_read(old, part_largest(call->parts[0].kind));
	struct stat st = call->at.st;

	stand_in->content = file_in_memory(content);

	AUTO_CLOSE int fd = MIN(stand_in->content, 0)
				    ?: or_errno(open(descriptor_link(stand_in->content).path,
						     (int)(call->flags & O_ACCMODE) | O_CLOEXEC));
	int r = MIN(fd, 0) ?: or_errno(flock(fd, LOCK_EX));

	if (r == 0 && call->op == OP_CREATE) {
		r = make_empty(job, &st);
		stand_in->is_new = r == 0;
	}
	return r ?: or_errno(fchmod(fd, st.st_mode & ACCESSPERMS)) ?: take_fd(&fd);
}

static bool start_waiting(struct staging *staging, struct staged *staged)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&staging->lock);
	GThread *thread =
		staging->count < MOST_OPEN ? g_thread_try_new(NULL, settle, staged, NULL) : NULL;

	if (!thread)
		return false;
	staging->open = g_slist_prepend(staging->open, staged);
	staging->count++;
	g_thread_unref(thread);
	return true;
}

void broker_stage(struct job *job)
{
	const struct call *call = job->call;
	const struct caller *caller = &call->caller;

	if (call_is_bound_to_fail(call))
		job_return(job, -call->predicted);
	if (call_is_bound_to_fail(call) || !job_may_act(job))
		return;

	struct staged *staged = g_new(struct staged, 1);

	*staged = (struct staged){
		{ fcntl(call->at.dir, F_DUPFD_CLOEXEC, 0), g_strdup(call->at.name), -1 },
		job->broker,
		call->decoder,
		{ -1, .process_id = caller->process_id, .program = program_ref(caller->program) },
		tracee_get_fd(caller, STDERR_FILENO),
	};
	job_return_fd(job, prepare(job, &staged->stand_in), call->flags & O_CLOEXEC);
	if (job->answer.value >= 0 && start_waiting(job->broker->staging, staged))
		return;
	if (job->answer.value >= 0)
		job_return(job, -ENFILE);
	remove_if_new(&staged->stand_in);
	staged_free(staged);
}
