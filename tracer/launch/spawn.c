/* Starting the command's process, already confined. */
#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "agenttrace/common/landlock_abi.h"
#include "tracer/launch/filter.h"
#include "tracer/launch/launch.h"
#include "tracer/tracee/cgroup.h"
#include "tracer/tracee/proc.h"

enum step {
	STEP_PREPARE,
	STEP_CGROUP,
	STEP_LANDLOCK,
	STEP_FILTER,
};

struct progress {
	enum step step;
	int result; /* the listener, or -errno */
};

struct spawn_args {
	const struct launch *launch;
	struct sock_fprog filter;
	int ruleset;
	int report;
	GArray *older_pids; /* NULL if every signal is to be judged */
};

static void report(const struct spawn_args *args, enum step step, long result)
{
	struct progress progress = { step, or_errno(result) };

	if (write(args->report, &progress, sizeof(progress)) < 0 || result < 0)
		_exit(EXIT_TROUBLE);
}

/*
 * A trapped kill can fail with EINTR, and one within the session needs no judge. The session gets
 * the pids from its first to the next that is taken. An outside process that starts later may get
 * one too, and Landlock alone protects that.
 */
static void pass_own_signals(struct spawn_args *args)
{
	pid_t first = getpid(), end = INT32_MAX;

	for (guint i = 0; i < args->older_pids->len; i++)
		if (g_array_index(args->older_pids, pid_t, i) > first)
			end = MIN(end, g_array_index(args->older_pids, pid_t, i));
	filter_pass_signals(&args->filter, first, end);
}

/*
 * The listener exists only once the filter is live, and then the usual way to hand it over,
 * sendmsg, would wait for an answer through it. So we share the launcher's descriptor table until
 * it is in there. A failed step ends the child: the command never starts half confined.
 */
static G_NORETURN void become_command(struct spawn_args *args)
{
	const struct launch *launch = args->launch;

	if (sigaction(SIGCHLD, &launch->on_child, NULL) < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		report(args, STEP_PREPARE, -1);
	if (launch->limited.name && cgroup_write(launch->limited.cgroup, "cgroup.procs", "0") < 0)
		report(args, STEP_CGROUP, -1);
	if (args->ruleset >= 0 && landlock_apply(args->ruleset) < 0)
		report(args, STEP_LANDLOCK, -1);
	if (args->older_pids)
		pass_own_signals(args);

	long listener = filter_load(&args->filter);

	if (listener < 0)
		report(args, STEP_FILTER, -1);

	/* Landlock does not cover descriptors that are open already. */
	unsigned first = args->ruleset >= 0 ? STDERR_FILENO + 1 : ~0U;

	if (close_range(first, ~0U, CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) < 0)
		report(args, STEP_PREPARE, -1);
	close((int)listener);
	report(args, STEP_FILTER, listener);
	sigprocmask(SIG_SETMASK, &launch->mask, NULL);
	execvpe(launch->program, launch->options->command, launch->environment);
	if (write(args->report, &errno, sizeof(errno)) < 0)
		_exit(EXIT_CANNOT_RUN);
	_exit(EXIT_TROUBLE);
}

static int explain(const struct progress *progress, struct error *err)
{
	int r = progress->result;

	if (progress->step == STEP_CGROUP)
		return error_errno(err, r, "cannot put the command under its limits");
	if (progress->step == STEP_LANDLOCK)
		return error_errno(err, r, "cannot apply the Landlock ruleset");
	if (progress->step != STEP_FILTER)
		return error_errno(err, r, "cannot prepare the command's process");
	return filter_explain(r, err);
}

/* We hold the pipe's other end too, so the child's death would not end a plain read. */
static struct progress await_listener(pid_t pid, int pipe)
{
	struct progress progress = { STEP_PREPARE, -ECHILD };
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd fds[] = { { pipe, POLLIN }, { pidfd, POLLIN } };

	if (poll(fds, 2, -1) < 0 || (fds[0].revents && read(pipe, &progress, sizeof(progress)) < 0))
		progress.result = -errno;
	return progress;
}

int spawn_command(const struct launch *launch, int ruleset, struct child *ret, struct error *err)
{
	bool judges_all = ruleset < 0 ? launch->options->mode == TRACE_DRY_RUN
				      : landlock_version() < ABI_SCOPES;
	g_autoptr(GArray) older = judges_all ? NULL : proc_list();
	struct spawn_args args = { .launch = launch, .ruleset = ruleset, .older_pids = older };
	int pipe[2];
	int r = filter_build(launch->options->mode, &args.filter);

	if (r < 0)
		return error_errno(err, r, "cannot build the seccomp filter");

	g_autofree struct sock_filter *instructions = args.filter.filter;

	if (pipe2(pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_errno(err, -errno, "cannot start the command");

	AUTO_CLOSE int reader = pipe[0];
	AUTO_CLOSE int writer = pipe[1];

	args.report = writer;

	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);

	if (pid < 0)
		return error_errno(err, -errno, "cannot start the command");
	if (pid == 0)
		become_command(&args);

	struct progress progress = await_listener(pid, reader);

	if (progress.result < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		return explain(&progress, err);
	}
	*ret = (struct child){ pid, progress.result, take_fd(&reader) };
	return 0;
}
