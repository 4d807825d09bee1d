/* Binding our copy of the caller's socket, which for a UNIX socket makes a file. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "agenttrace/common/landlock_abi.h"
#include "tracer/broker/broker.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/proc.h"

struct binding_thread {
	const struct job *job;
	int result;
};

static bool is_same_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && is_same_inode(&first, &second);
}

/* The name lock does not hold back other sessions, so have the kernel keep the file below @dir. */
static int confine_thread_to(int dir)
{
	AUTO_CLOSE int ruleset = landlock_new_ruleset(ABI_OLDEST, 0);

	return MIN(ruleset, 0) ?: landlock_grant(ruleset, dir, LANDLOCK_ACCESS_FS_MAKE_SOCK) ?: landlock_apply(ruleset);
}

/*
 * There is no bindat, and getsockname must give back the path as the caller spelled it. So if that
 * path leads us from the caller's directory to the place that was judged, we bind it. The kernel
 * walks it again, so no part of it may be swapped meanwhile. The name lock sees to that: for a
 * direct path by covering the directories above the socket, and for a detour by covering all.
 */
static void *bind_as_spelled(void *data)
{
	struct binding_thread *thread = data;
	const struct call *call = thread->job->call;
	const struct net_call *net = &call->net;
	g_autofree char *directory = g_path_get_dirname(net->to.name);
	AUTO_CLOSE int cwd = proc_open(call->caller.tid, "cwd", O_PATH);
	struct open_how how = { O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = call_binds_by_detour(call) ? RESOLVE_NO_MAGICLINKS
								      : RESOLVE_NO_SYMLINKS };
	AUTO_CLOSE int reached = (int)syscall(SYS_openat2, cwd, directory, &how, sizeof(how));
	bool as_spelled = is_same_file(reached, call->at.dir);
	struct endpoint name = as_spelled ? net->to : endpoint_make_unix(call->at.name);
	int r = job_enter_fs(thread->job) ?: or_errno(fchdir(as_spelled ? cwd : call->at.dir));

	if (r == 0 && as_spelled && strchr(net->to.name, '/'))
		r = confine_thread_to(call->at.dir);
	r = r ?: or_errno(bind(net->socket, &name.raw.any, name.length));
	thread->result = chdir("/") < 0 && r == 0 ? -errno : r;
	job_leave_fs();
	return NULL;
}

/* On a thread of its own, as Landlock cannot be taken off again. */
static int bind_path(const struct job *job)
{
	struct binding_thread thread = { job };
	pthread_t id;
	int r = -pthread_create(&id, NULL, bind_as_spelled, &thread);

	return r ?: -pthread_join(id, NULL) ?: thread.result;
}

void broker_bind(struct job *job)
{
	const struct call *call = job->call;
	const struct net_call *net = &call->net;
	bool has_file = net->to.kind == ENDPOINT_PATH;

	if (call_is_bound_to_fail(call)) {
		job_return(job, -call->predicted);
		return;
	}
	if (!job_may_act(job))
		return;

	/*
	 * A stream may yet be a client's. It hears from nobody before its listen, which is judged.
	 */
	int r = net->type == SOCK_STREAM ? 0 : job_keep_to_loopback(job);

	if (r == 0)
		r = has_file ? bind_path(job)
			     : or_errno(bind(net->socket, &net->to.raw.any, net->to.length));
	job_return(job, r);
	if (job->answer.value < 0 || net->domain != AF_UNIX)
		return;

	/* It may have asked the kernel to choose an abstract name. */
	struct endpoint name = has_file ? net->to : endpoint_of_socket(net->socket);
	struct resolved_path made = { .path = call->at.path };

	if (!has_file || fstatat(call->at.dir, call->at.name, &made.st, AT_SYMLINK_NOFOLLOW) == 0)
		servers_add_unix(job->broker->servers, net->socket, net->type, &name, &made);
}
