/* The process that the user started: it stands in for the command in the terminal's job. */
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agenttrace/schema/record.h"
#include "tracer/launch/launch.h"
#include "tracer/tracee/proc.h"

struct foreground {
	int channel;
	int signals;
	int witness_channel;
	pid_t supervisor;
	pid_t witness;
};

static bool take_pending(int signal)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, signal);
	return sigtimedwait(&one, NULL, &(struct timespec){ 0 }) == signal;
}

/*
 * A signal sent to the whole job has reached the command already, and one sent to the foreground
 * alone has not. Nothing in siginfo tells them apart, so an idle process in the job says what it
 * got.
 */
static G_NORETURN void witness(int channel)
{
	int signal;

	prctl(PR_SET_NAME, "signal-witness");
	close_range(0, (unsigned)channel - 1, 0);
	close_range((unsigned)channel + 1, ~0U, 0);
	while (recv(channel, &signal, sizeof(signal), 0) > 0)
		send(channel, &(bool){ take_pending(signal) }, sizeof(bool), 0);
	_exit(0);
}

static void pass_signal_on(const struct foreground *foreground)
{
	struct signalfd_siginfo info;

	if (read(foreground->signals, &info, sizeof(info)) < 0 || info.ssi_signo == SIGCHLD ||
	    (pid_t)info.ssi_pid == foreground->supervisor)
		return;

	struct order order = { .signal = (int)info.ssi_signo };

	send(foreground->witness_channel, &order.signal, sizeof(order.signal), MSG_NOSIGNAL);
	recv(foreground->witness_channel, &order.to_job, sizeof(order.to_job), 0);
	send(foreground->channel, &order, sizeof(order), MSG_NOSIGNAL);
}

/*
 * The signal is raised while blocked, and only then do we look for newer word of the command. So a
 * SIGCONT either cancels the signal or is preceded by a notice, and we never stop for good.
 */
static void stop_like_command(const struct foreground *foreground, int signal)
{
	sigset_t one;

	signal = signal == SIGSTOP ? SIGTSTP : signal;
	kill(getpid(), signal);
	if (poll(&(struct pollfd){ foreground->channel, POLLIN }, 1, 0) > 0) {
		take_pending(signal);
		return;
	}
	sigemptyset(&one);
	sigaddset(&one, signal);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
}

static void supervisor_lost(const struct foreground *foreground, bool started, struct notice *ret)
{
	/* Its orphans are ours now. Every call that it would have answered fails, so end them. */
	waitpid(foreground->supervisor, NULL, 0);
	proc_end_descendants();
	*ret = (struct notice){ .kind = NOTICE_ENDED, .trouble = EXIT_TROUBLE };
	error_set(&ret->error, 0, "the supervisor was killed, so the command %s",
		  started ? "has been ended" : "was not started");
	if (started)
		error_hint(&ret->error, 0,
			   "the record is incomplete, but holds all up to its last second");
}

/* Returns whether the command was started. */
static bool stand_in(const struct foreground *foreground, const struct trace_options *options,
		     struct notice *ret)
{
	struct pollfd fds[] = { { foreground->channel, POLLIN }, { foreground->signals, POLLIN } };
	bool started = false;

	for (;;) {
		if (poll(fds, started ? 2 : 1, -1) < 0)
			continue;
		if (fds[1].revents)
			pass_signal_on(foreground);
		if (!fds[0].revents)
			continue;
		if (recv(foreground->channel, ret, sizeof(*ret), 0) <= 0) {
			supervisor_lost(foreground, started, ret);
			return started;
		}
		if (ret->kind == NOTICE_ENDED)
			return started;
		if (ret->kind == NOTICE_STOPPED)
			stop_like_command(foreground, ret->status);
		if (ret->kind != NOTICE_READY)
			continue;
		if (ret->error.message[0])
			error_print(&ret->error);
		if (options->announce)
			options->announce(options);
		started = true;
		send(foreground->channel, &(struct order){ 0 }, sizeof(struct order), MSG_NOSIGNAL);
	}
}

static int fork_with_channel(pid_t *ret_pid, int *ret_channel)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	*ret_pid = fork();

	int r = or_errno(*ret_pid);

	*ret_channel = pair[*ret_pid == 0];
	close(pair[*ret_pid != 0]);
	return MIN(r, 0);
}

static int start_helpers(struct launch *launch, struct foreground *foreground)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &launch->mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &launch->on_child);
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	int r = fork_with_channel(&foreground->supervisor, &foreground->channel);

	if (r < 0)
		return r;
	if (foreground->supervisor == 0) {
		launch->channel = foreground->channel;
		supervise(launch);
	}
	r = fork_with_channel(&foreground->witness, &foreground->witness_channel);
	if (r < 0)
		return r;
	if (foreground->witness == 0)
		witness(foreground->witness_channel);

	/* A pipe that the command closes must read as closed at its other end. */
	release_inherited_descriptors();
	foreground->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	return MIN(or_errno(foreground->signals), 0);
}

static void stop_helpers(const struct launch *launch, struct foreground *foreground)
{
	close_fd(&foreground->witness_channel);
	close_fd(&foreground->channel);
	if (foreground->witness > 0)
		kill(foreground->witness, SIGKILL);
	close_fd(&foreground->signals);

	/* The signal that ended the command must not cut short what we still have to do. */
	sigset_t all;

	sigfillset(&all);
	while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0)
		;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	sigprocmask(SIG_SETMASK, &launch->mask, NULL);
}

int foreground_run(struct launch *launch, struct trace_outcome *ret, struct error *err)
{
	struct foreground foreground = { -1, -1, -1 };
	struct notice last = { .trouble = EXIT_TROUBLE };
	int r = start_helpers(launch, &foreground);

	if (r < 0)
		error_errno(&last.error, r, "cannot start the supervisor");
	if (r == 0 && stand_in(&foreground, launch->options, &last))
		ret->record = g_strdup(launch->record);
	stop_helpers(launch, &foreground);
	ret->helpers[0] = foreground.witness;
	ret->helpers[1] =
		last.leftovers && launch->options->mode != TRACE_RUN ? 0 : foreground.supervisor;
	if (!ret->record)
		records_delete(launch->record);
	ret->status = last.status;
	ret->leftovers = last.leftovers;
	*err = last.error;
	return last.trouble;
}
