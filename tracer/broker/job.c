#include "tracer/broker/job.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>

#include "tracer/tracee/memory.h"
#include "tracer/tracee/proc.h"

struct job job_new(const struct broker *broker, const struct call *call,
		   const struct verdict *verdict)
{
	return (struct job){ broker,
			     call,
			     verdict,
			     .file = -1,
			     .socket = call->net.socket,
			     .own_socket = -1,
			     .socket_type = call->net.type };
}

void job_clear(struct job *job)
{
	close_fd(&job->file);
	close_fd(&job->own_socket);
}

void job_return(struct job *job, int64_t value)
{
	job->answer = (struct answer){ ANSWER_RETURN, value };
}

void job_retry(struct job *job, int value)
{
	job->answer = (struct answer){ ANSWER_RETRY, value };
}

void job_block(struct job *job, broker_function *resume)
{
	job->answer = (struct answer){ ANSWER_BLOCKS, .resume = resume };
}

void job_connect(struct job *job)
{
	job_return(job, or_errno(connect(job->socket, &job->send_to.raw.any, job->send_to.length)));
}

/*
 * The kernel can install and answer in one step, but that would wake the caller while we still hold
 * the file. It would get ETXTBSY on a program that it has just written, and its flock would outlive
 * its close. So we install, close job->file, and only then answer.
 */
void job_return_fd(struct job *job, int fd, bool close_on_exec)
{
	const struct caller *caller = &job->call->caller;

	job->file = MAX(fd, -1);
	job_return(job,
		   fd < 0 ? fd : notify_add_fd(caller->listener, caller->id, fd, close_on_exec));
}

bool job_may_act(struct job *job)
{
	if (caller_is_waiting(&job->call->caller))
		return true;
	job->answer = (struct answer){ ANSWER_ABANDONED, -ESRCH };
	return false;
}

bool job_gives_up(struct job *job)
{
	if (!call_is_bound_to_fail(job->call) || call_is_tried_anyway(job->call))
		return false;
	job_return(job, -job->call->predicted);
	return true;
}

int job_open_target(struct job *job)
{
	if (job_gives_up(job))
		return -1;

	AUTO_CLOSE int fd = resolved_path_open(&job->call->at, O_PATH | O_NOFOLLOW, 0);
	struct stat st;

	if (fd < 0) {
		job_return(job, fd);
		return -1;
	}
	/* A symlink has taken its name since the walk, and the call may be meant to follow that. */
	if (!S_ISLNK(job->call->at.st.st_mode) && fstat(fd, &st) == 0 && S_ISLNK(st.st_mode)) {
		job_retry(job, -ELOOP);
		return -1;
	}
	return job_may_act(job) ? take_fd(&fd) : -1;
}

/* A socket that is tied to a device can be untied, or tied again, only with CAP_NET_RAW. */
int job_keep_to_loopback(const struct job *job)
{
	static const char loopback[] = "lo";
	int socket = job->call->net.socket;
	char device[IFNAMSIZ] = "";
	socklen_t size = sizeof(device);

	if (!job->verdict->loopback_only)
		return 0;
	getsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, device, &size);
	if (streq(device, loopback) ||
	    setsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, loopback, sizeof(loopback)) == 0)
		return 0;
	return -EACCES;
}

int job_take_socket(struct job *job)
{
	const struct call *call = job->call;

	if (job->socket >= 0)
		return 0;
	job->socket = job->own_socket =
		tracee_get_fd(&call->caller, (int)call_arg(call, call->spec->fd));
	job->socket_type = job->socket < 0 ? job->socket : socket_option(job->socket, SO_TYPE);
	return MIN(job->socket_type, 0);
}

int job_write_address(const struct job *job, uint64_t at, uint64_t length_at,
		      const struct endpoint *address)
{
	pid_t tid = job->call->caller.tid;
	socklen_t room;
	int r = tracee_read(tid, length_at, &room, sizeof(room));

	if (r == 0 && room)
		r = tracee_write(tid, at, &address->raw, MIN(room, address->length));
	return r ?: tracee_write(tid, length_at, &address->length, sizeof(address->length));
}

/*
 * Threads share one umask and one directory until they unshare them. Some containers forbid that,
 * and there we take turns.
 */
static GMutex shared_fs;
static __thread enum {
	FS_UNTRIED,
	FS_OWN,
	FS_SHARED
} thread_fs;

int job_enter_fs(const struct job *job)
{
	struct proc_status status;
	int r = proc_status(job->call->caller.tid, &status);

	if (thread_fs == FS_UNTRIED)
		thread_fs = unshare(CLONE_FS) == 0 ? FS_OWN : FS_SHARED;
	if (thread_fs == FS_SHARED)
		g_mutex_lock(&shared_fs);
	if (r == 0)
		umask(status.umask);
	return r;
}

void job_leave_fs(void)
{
	umask(077);
	if (thread_fs == FS_SHARED)
		g_mutex_unlock(&shared_fs);
}
