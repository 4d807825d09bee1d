/* The process that the user started: it stands in for the command in the terminal's job. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/helpers.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/workspace.h"
#include "agenttrace/schema/record.h"
#include "tracer/launch/launch.h"
#include "tracer/tracee/proc.h"
#include "tracer/transport/wire.h"

struct foreground {
	int channel;
	int signals;
	int witness_channel;
	pid_t monitor;
	pid_t recorder;
	pid_t witness;
	pid_t history;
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
	    (pid_t)info.ssi_pid == foreground->monitor)
		return;

	struct signal_message message = { .signal = (int)info.ssi_signo };

	send(foreground->witness_channel, &message.signal, sizeof(message.signal), MSG_NOSIGNAL);
	recv(foreground->witness_channel, &message.to_job, sizeof(message.to_job), 0);
	send(foreground->channel, &message, sizeof(message), MSG_NOSIGNAL);
}

/*
 * The signal is raised while blocked, and only then do we look for newer word of the command. So a
 * SIGCONT either cancels the signal or is preceded by a status message, and we never stop for good.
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

static void monitor_lost(const struct foreground *foreground, bool started,
			 struct status_message *ret)
{
	/* Its orphans are ours now. Every call that it would have answered fails, so end them. */
	waitpid(foreground->monitor, NULL, 0);
	proc_end_descendants(foreground->recorder);
	*ret = (struct status_message){ .kind = STATUS_ENDED, .failed = true };
	error_set(&ret->error, 0, "the monitor was killed, so the command %s",
		  started ? "has been ended" : "was not started");
	if (started)
		error_hint(&ret->error, 0, HINT_INCOMPLETE);
}

/* Returns whether the command was started. */
static bool stand_in(const struct foreground *foreground, const struct trace_options *options,
		     struct status_message *ret)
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
			monitor_lost(foreground, started, ret);
			return started;
		}
		if (ret->kind == STATUS_ENDED)
			return started;
		if (ret->kind == STATUS_STOPPED)
			stop_like_command(foreground, ret->status);
		if (ret->kind == STATUS_WARNING)
			error_print(&ret->error);
		if (ret->kind != STATUS_READY)
			continue;
		if (options->announce)
			options->announce(options);
		started = true;
		send(foreground->channel, &(struct signal_message){ 0 },
		     sizeof(struct signal_message), MSG_NOSIGNAL);
	}
}

static int fork_with_channel(int type, pid_t *ret_pid, int *ret_channel)
{
	int pair[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	*ret_pid = fork();

	int r = or_errno(*ret_pid);

	*ret_channel = pair[*ret_pid == 0];
	close(pair[*ret_pid != 0]);
	return MIN(r, 0);
}

/*
 * Closes what we inherited, all of ours being close-on-exec, and points stdin and stdout at
 * nothing.
 */
static void release_inherited_descriptors(void)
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

static int start_helper(struct launch *launch, enum our_process process, int type, const char *path,
			char *const *environment)
{
	int *channel = &launch->channels[process];
	int r = fork_with_channel(type, &launch->pids[process], channel);

	if (r < 0 || launch->pids[process] != 0)
		return r;
	confine_close_others(&(int){ *channel }, 1);
	helper_exec(path, *channel, environment);
	_exit(EXIT_TROUBLE);
}

/* Returns its channel, or -1. Without it, no content counts as committed. */
static int start_history(const struct launch *launch, struct foreground *foreground)
{
	int channel = -1;

	if (launch->options->dirs->project &&
	    fork_with_channel(SOCK_STREAM, &foreground->history, &channel) == 0 &&
	    !foreground->history)
		history_stand_by(launch, channel);
	return channel;
}

/*
 * It masks the secrets in our environment, so it gets that. Its allowlist suits no preloaded code.
 */
static int start_recorder(struct launch *launch, struct foreground *foreground)
{
	g_auto(GStrv) environment =
		g_environ_unsetenv(g_environ_unsetenv(g_get_environ(), "LD_PRELOAD"), "LD_AUDIT");
	int r = start_helper(launch, PROCESS_RECORDER, SOCK_STREAM,
			     launch->helpers[HELPER_RECORDER], environment);
	const struct policy *policy = launch->options->policy;
	g_auto(GStrv) variables = policy ? workspace_mask_variables(policy) : NULL;
	AUTO_CLOSE int history = start_history(launch, foreground);
	const struct network *network = &launch->network;
	g_autofree char *trusted =
		text_join((char **)network->trusted->pdata ?: (char *[]){ NULL });
	struct session_message session = {
		launch->info,	    launch->record, history, network->files.credentials,
		network->authority, trusted
	};

	if (variables)
		memcpy(session.variables, variables, sizeof(session.variables));
	/* If it has died already, the monitor says so. */
	if (r == 0)
		wire_send(launch->channels[PROCESS_RECORDER], MESSAGE_SESSION, &session);
	return r;
}

static int start_relay(struct launch *launch)
{
	g_auto(GStrv) environment = helper_bare_environment(launch->environment);
	int r = start_helper(launch, PROCESS_RELAY, SOCK_SEQPACKET, launch->helpers[HELPER_RELAY],
			     environment);

	if (r == 0)
		network_start_relay(&launch->network, launch->channels[PROCESS_RELAY]);
	return r;
}

static int start_monitor(struct launch *launch, struct foreground *foreground)
{
	int r = fork_with_channel(SOCK_SEQPACKET, &foreground->monitor, &foreground->channel);

	if (r == 0 && foreground->monitor == 0) {
		launch->channels[PROCESS_FOREGROUND] = foreground->channel;
		launcher_main(launch);
	}
	return r;
}

static int start_helpers(struct launch *launch, struct foreground *foreground)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &launch->mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &launch->on_child);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	proc_note_outer_filters();
	launch->pids[PROCESS_FOREGROUND] = getpid();
	FOR_EACH(channel, launch->channels)
		*channel = -1;

	int r = start_relay(launch) ?: start_recorder(launch, foreground);

	wire_close_fds(MESSAGE_RELAY, &launch->network.files);
	r = r ?: start_monitor(launch, foreground);

	/* Each helper ends when the monitor's end of its channel closes. */
	FOR_EACH(channel, launch->channels)
		close_fd(channel);
	foreground->recorder = launch->pids[PROCESS_RECORDER];
	r = r
		    ?: fork_with_channel(SOCK_SEQPACKET, &foreground->witness,
					 &foreground->witness_channel);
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

/* 0 if the command had started, else our exit status. */
static int explain_ending(const struct launch *launch, const struct status_message *last,
			  struct error *err)
{
	*err = last->error;
	if (!last->exec_error)
		return last->failed ? EXIT_TROUBLE : 0;
	error_errno(err, -last->exec_error, "cannot run %s", launch->options->command[0]);
	if (last->exec_error != ENOENT)
		return EXIT_CANNOT_RUN;
	return error_hint(err, EXIT_NOT_FOUND, "the interpreter that it names is missing");
}

int foreground_run(struct launch *launch, struct trace_outcome *ret, struct error *err)
{
	struct foreground foreground = { -1, -1, -1 };
	struct status_message last = { .failed = true };
	int r = start_helpers(launch, &foreground);

	if (r < 0)
		error_errno(&last.error, r, "cannot start the monitor");
	if (r == 0 && stand_in(&foreground, launch->options, &last))
		ret->record = g_strdup(launch->record);
	stop_helpers(launch, &foreground);

	bool goes_on = last.leftovers && launch->options->mode != TRACE_RUN;

	/* After a failure, the recorder may still be writing what it was sent. */
	if (last.failed && !goes_on && foreground.recorder > 0)
		waitpid(foreground.recorder, NULL, 0);
	ret->helpers[0] = foreground.witness;
	if (!goes_on) {
		/* It has nothing to save, and may have been stopped. */
		if (launch->pids[PROCESS_RELAY] > 0 && !last.relay_goes_on)
			kill(launch->pids[PROCESS_RELAY], SIGKILL);
		if (foreground.history > 0)
			kill(foreground.history, SIGKILL);
		ret->helpers[4] = last.is_stuck ? 0 : foreground.history;
		ret->helpers[1] = last.is_stuck ? 0 : foreground.monitor;
		ret->helpers[2] = foreground.recorder;
		ret->helpers[3] = last.relay_goes_on ? 0 : launch->pids[PROCESS_RELAY];
	}
	if (!ret->record)
		records_delete(launch->record);
	ret->status = last.status;
	ret->leftovers = last.leftovers;
	return explain_ending(launch, &last, err);
}
