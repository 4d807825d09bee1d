/* Starting the command's process, already confined. */
#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tracer/launch/filter.h"
#include "tracer/launch/launch.h"

enum step {
	STEP_PREPARE,
	STEP_LANDLOCK,
	STEP_FILTER,
	STEP_EXEC,
};

struct progress {
	enum step step;
	int result; /* the listener, or -errno */
};

struct plan {
	const struct launch *launch;
	struct sock_fprog filter;
	char **environment;
	int landlock;
	int report;
};

static void report(const struct plan *plan, enum step step, long result)
{
	struct progress progress = { step, or_errno(result) };

	if (write(plan->report, &progress, sizeof(progress)) < 0 || result < 0)
		_exit(EXIT_TROUBLE);
}

/*
 * The listener exists only once the filter is live, and then the usual way to hand it over,
 * sendmsg, would wait for an answer through it. So we share the monitor's descriptor table
 * until it is in there. A failed step ends the child: the command never starts half confined.
 */
static G_NORETURN void become_command(const struct plan *plan)
{
	const struct launch *launch = plan->launch;

	if (sigaction(SIGCHLD, &launch->on_child, NULL) < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		report(plan, STEP_PREPARE, -1);
	if (plan->landlock >= 0 && syscall(SYS_landlock_restrict_self, plan->landlock, 0) < 0)
		report(plan, STEP_LANDLOCK, -1);

	long listener = filter_load(&plan->filter);

	if (listener < 0)
		report(plan, STEP_FILTER, -1);

	/* Under a floor, an inherited descriptor would be a hole in it. */
	unsigned first = plan->landlock >= 0 ? STDERR_FILENO + 1 : ~0U;

	if (close_range(first, ~0U, CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) < 0)
		report(plan, STEP_PREPARE, -1);
	close((int)listener);
	report(plan, STEP_FILTER, listener);
	sigprocmask(SIG_SETMASK, &launch->mask, NULL);
	execvpe(launch->program, launch->options->command, plan->environment);
	report(plan, STEP_EXEC, -1);
	_exit(EXIT_TROUBLE);
}

static int explain(const struct progress *progress, struct error *err)
{
	int r = progress->result;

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

static char **environment_for(const struct trace_options *options)
{
	char **environment = g_get_environ();
	g_auto(GStrv) withheld = options->mode == TRACE_RUN
					 ? policy_withheld_variables(options->policy, environment)
					 : NULL;

	for (char **name = withheld; name && *name; name++)
		environment = g_environ_unsetenv(environment, *name);
	return environment;
}

int spawn_command(const struct launch *launch, int landlock, struct child *ret, struct error *err)
{
	struct plan plan = { .launch = launch, .landlock = landlock };
	g_auto(GStrv) environment = environment_for(launch->options);
	int pipe[2];
	int r = filter_build(launch->options->mode, &plan.filter);

	if (r < 0)
		return error_errno(err, r, "cannot build the seccomp filter");

	g_autofree struct sock_filter *instructions = plan.filter.filter;

	if (pipe2(pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_errno(err, -errno, "cannot start the command");

	AUTO_CLOSE int reader = pipe[0];
	AUTO_CLOSE int writer = pipe[1];

	plan.report = writer;
	plan.environment = environment;

	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);

	if (pid < 0)
		return error_errno(err, -errno, "cannot start the command");
	if (pid == 0)
		become_command(&plan);

	struct progress progress = await_listener(pid, reader);

	if (progress.result < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		return explain(&progress, err);
	}
	*ret = (struct child){ pid, progress.result, take_fd(&reader) };
	return 0;
}

int spawn_failure(const struct launch *launch, const struct child *child, struct error *err)
{
	struct progress progress;

	if (read(child->report, &progress, sizeof(progress)) != sizeof(progress))
		return 0;
	error_errno(err, progress.result, "cannot run %s", launch->options->command[0]);
	if (progress.result != -ENOENT)
		return EXIT_CANNOT_RUN;
	return error_hint(err, EXIT_NOT_FOUND, "the interpreter that it names is missing");
}

void release_inherited_descriptors(void)
{
	g_autoptr(GDir) dir = g_dir_open("/proc/self/fd", 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		int fd = (int)strtol(name, NULL, 10);

		if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
			close(fd);
	}

	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
}
