/*
 * agenttrace-monitor: the command's parent, which answers its calls. This is its main thread, which
 * reaps, passes signals on, and has another thread close the record. It never touches the command's
 * files, so a mount that hangs cannot keep a signal from the command. Calls are in dispatch.c.
 */
#include <fcntl.h>
#include <glib-unix.h>
#include <pthread.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/helpers.h"
#include "agenttrace/schema/control.h"
#include "agenttrace/schema/tmp_owners.h"
#include "tracer/backup/backup.h"
#include "tracer/broker/staging.h"
#include "tracer/monitor/allowlist.h"
#include "tracer/monitor/dispatch.h"
#include "tracer/monitor/grants.h"
#include "tracer/monitor/relay.h"
#include "tracer/monitor/setup.h"
#include "tracer/monitor/stock.h"
#include "tracer/monitor/workers.h"
#include "tracer/net/flows.h"
#include "tracer/tracee/cgroup.h"
#include "tracer/tracee/proc.h"

enum {
	/* Between SIGTERM and SIGKILL, for what the command left behind. */
	GRACE_MILLISECONDS = 300,
	/* The same when the user stops the command, which may have things to save. */
	STOP_MILLISECONDS = 3000,
	/* How long closing the record may wait for one file. */
	PATIENCE_MILLISECONDS = 5000,
};

static struct session session;
static struct status_message outcome = { STATUS_ENDED };
static bool command_ended;
static bool foreground_released;

/* What the thread that closes the record tells the main thread. */
static struct {
	bool has_begun;
	atomic_uint progress;
	atomic_bool sent_last_sync;
	atomic_bool is_stuck;
	atomic_bool relay_goes_on;
	struct sync_reply trouble; /* may be read once sent_last_sync is set */
} closing;

/*
 * The foreground stops when the command does, and must then be woken to hear more. Otherwise it
 * gets no SIGCONT as it exits: that would cancel the SIGSTOP of a tracer that is attaching, such as
 * LeakSanitizer's, which then waits for ever.
 */
static void tell_foreground(const struct status_message *status)
{
	static bool told_to_stop;
	pid_t foreground = session.setup->pids[PROCESS_FOREGROUND];
	bool wakes =
		status->kind == STATUS_CONTINUED || (status->kind == STATUS_ENDED && told_to_stop);

	send(session.setup->channels[PROCESS_FOREGROUND], status, sizeof(*status), MSG_NOSIGNAL);
	if (wakes && getppid() == foreground)
		kill(foreground, SIGCONT);
	told_to_stop = status->kind == STATUS_STOPPED;
}

static void note_trouble(const struct sync_reply *trouble)
{
	if (trouble->failed && !outcome.failed) {
		outcome.failed = true;
		outcome.error = trouble->error;
	}
}

static void release_foreground(void)
{
	outcome.is_stuck |= closing.is_stuck;
	outcome.relay_goes_on = closing.relay_goes_on;
	if (!foreground_released)
		tell_foreground(&outcome);
	foreground_released = true;
}

/* Ends the command and the monitor. Unless the record was closed, it reads as incomplete. */
static G_NORETURN void leave(void)
{
	if (outcome.failed)
		proc_end_descendants(0);
	if (session.outbox && outcome.failed)
		outbox_drain(session.outbox);
	release_foreground();
	/*
	 * A thread that is stuck in a file system outlives _exit(), and keeps our descriptors open.
	 */
	FOR_EACH(channel, session.setup->channels)
		shutdown(*channel, SHUT_RDWR);
	_exit(0);
}

static G_NORETURN void lose_helper(const char *name)
{
	struct sync_reply trouble = { -EPIPE };

	error_set(&trouble.error, 0, "the %s was killed, so the command has been ended", name);
	error_hint(&trouble.error, 0, HINT_INCOMPLETE);
	note_trouble(&trouble);
	/* A worker may be waiting in a file system. There is no time to find out. */
	outcome.is_stuck = true;
	leave();
}

static void request_sync(bool closes)
{
	struct sync_message sync = { -1, closes };

	stock_take(&session, &closing.progress);
	if (closes)
		closing.sent_last_sync = true;
	outbox_put(session.outbox, MESSAGE_SYNC, &sync);
	outbox_hurry(session.outbox);
}

static void *catch_record_up(void *unused)
{
	request_sync(false);
	return NULL;
}

/* For work that looks at files, and so may never end. */
static void do_aside(void *(*work)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL) == 0)
		pthread_detach(thread);
	else
		work(NULL);
}

static void record_limit_hits(const struct setup_message *setup)
{
	struct limit_hits hits = cgroup_hits(setup->cgroup);

	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		if (!setup->limits[resource] || !hits.count[resource])
			continue;

		g_autofree char *summary = cgroup_describe_hit(resource, setup->limits[resource]);

		outbox_put(session.outbox, MESSAGE_LIMIT_HIT, &(struct limit_message){ summary });
	}
}

static void *close_record(void *unused)
{
	struct tmp_owners *tmp_owners = session.judge.tmp_owners;

	closing.is_stuck = !workers_settle();
	closing.relay_goes_on = !flows_end(session.broker.flows);
	staging_catch_up(session.broker.staging);
	control_remove(session.setup->record);
	backup_finish(session.backup, &closing.progress);
	if (tmp_owners)
		closing.trouble.failed = tmp_owners_save(tmp_owners, &closing.trouble.error);
	if (session.setup->cgroup >= 0)
		record_limit_hits(session.setup);
	request_sync(true);
	return NULL;
}

static gboolean check_closing(void *unused)
{
	static unsigned progress_seen;
	struct sync_reply trouble = { -ETIMEDOUT };

	if (closing.sent_last_sync || closing.progress != progress_seen) {
		progress_seen = closing.progress;
		return G_SOURCE_CONTINUE;
	}
	error_set(&trouble.error, 0,
		  "a file system does not answer, so the record cannot be closed");
	error_hint(&trouble.error, 0,
		   "it has all the events, but not how the project's files ended up");
	note_trouble(&trouble);
	outcome.is_stuck = true;
	leave();
}

static void begin_closing(void)
{
	if (closing.has_begun)
		return;
	closing.has_begun = true;
	/* Someone may have stopped it, and the user would then wait for ever without a word. */
	kill(session.setup->pids[PROCESS_RECORDER], SIGCONT);
	g_timeout_add(PATIENCE_MILLISECONDS, check_closing, NULL);
	do_aside(close_record);
}

static int receive_sync_reply(struct sync_reply *ret)
{
	if (recv(session.setup->channels[PROCESS_RECORDER], ret, sizeof(*ret), MSG_WAITALL) !=
	    sizeof(*ret))
		lose_helper("recorder");
	ret->error.message[sizeof(ret->error.message) - 1] = '\0';
	ret->error.hint[sizeof(ret->error.hint) - 1] = '\0';
	note_trouble(ret);
	return ret->failed ? -EIO : 0;
}

static gboolean on_recorder(int fd, GIOCondition condition, void *unused)
{
	struct sync_reply reply;

	receive_sync_reply(&reply);
	if (reply.closed && closing.sent_last_sync) {
		note_trouble(&closing.trouble);
		leave();
	}
	release_foreground();
	return G_SOURCE_CONTINUE;
}

static gboolean on_relay(int fd, GIOCondition condition, void *unused)
{
	if (!relay_serve(&session))
		lose_helper("relay");
	return G_SOURCE_CONTINUE;
}

static void command_changed(const siginfo_t *info)
{
	bool exited = info->si_code == CLD_EXITED;

	if (info->si_code == CLD_STOPPED) {
		tell_foreground(&(struct status_message){ STATUS_STOPPED, info->si_status });
	} else if (info->si_code == CLD_CONTINUED) {
		tell_foreground(&(struct status_message){ STATUS_CONTINUED });
	} else if (info->si_code != CLD_TRAPPED) { /* that is our own ptrace stop, for a stack */
		command_ended = true;
		outcome.status = exited ? W_EXITCODE(info->si_status, 0) : info->si_status;
		if (read(session.setup->exec_error, &outcome.exec_error, sizeof(int)) !=
		    sizeof(int))
			outcome.exec_error = 0;
		outbox_put(session.outbox, MESSAGE_ENDED,
			   &(struct ended_message){ g_get_real_time(),
						    info->si_status + (exited ? 0 : 128) });
	}
}

static gboolean end_leftovers(void *unused)
{
	/* A fork loop can outrun signals that go to one process at a time. */
	if (session.setup->cgroup >= 0)
		cgroup_write(session.setup->cgroup, "cgroup.kill", "1");
	proc_end_descendants(0);
	return G_SOURCE_CONTINUE;
}

static gboolean on_stop(int listener, GIOCondition condition, void *unused)
{
	AUTO_CLOSE int user = grants_accept_user(listener);

	if (user >= 0) {
		send(user, "", 1, MSG_NOSIGNAL);
		proc_signal_descendants(0, 0, SIGTERM);
		g_timeout_add(STOP_MILLISECONDS, end_leftovers, NULL);
	}
	return G_SOURCE_CONTINUE;
}

static void reap(void)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WCONTINUED | WNOHANG | __WALL) <
		    0) {
			begin_closing();
			return;
		}
		if (!info.si_pid)
			break;
		if (info.si_pid == session.setup->command && !command_ended)
			command_changed(&info);
	}
	if (!command_ended || outcome.leftovers)
		return;
	/* `run` ends what the command left behind. Signal 0 only counts it. */
	outcome.leftovers = proc_signal_descendants(0, 0, session.enforcing ? SIGTERM : 0);
	if (session.enforcing)
		g_timeout_add(GRACE_MILLISECONDS, end_leftovers, NULL);
	else if (outcome.leftovers) /* The record goes on, but the user gets the prompt back. */
		do_aside(catch_record_up);
}

static gboolean on_signal(int fd, GIOCondition condition, void *unused)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) < 0)
		return G_SOURCE_CONTINUE;
	if (info.ssi_signo == SIGCHLD)
		reap();
	else if (command_ended && !proc_is_descendant((pid_t)info.ssi_pid))
		proc_signal_descendants(0, 0, (int)info.ssi_signo);
	return G_SOURCE_CONTINUE;
}

static gboolean on_foreground(int fd, GIOCondition condition, void *unused)
{
	const struct setup_message *setup = session.setup;
	struct signal_message message;
	bool is_alive = recv(fd, &message, sizeof(message), 0) > 0;

	if (command_ended)
		return is_alive;

	pid_t group = getpgid(setup->command);

	/* Whoever kills the foreground means the command. */
	if (!is_alive)
		kill(setup->command, SIGKILL);
	else if (!message.to_job)
		kill(setup->command, message.signal);
	/*
	 * The job is the foreground's process group, and the command has left it for one of its
	 * own. Run alone it would have led the job, stayed in it, and got this signal.
	 */
	else if (group == setup->command && setup->job == setup->pids[PROCESS_FOREGROUND])
		kill(-group, message.signal);
	return is_alive;
}

static int watch_channels(struct error *err)
{
	const int *channels = session.setup->channels;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGTERM);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	if (fd < 0)
		return error_errno(err, -errno, "cannot watch the command");
	/* Workers send to the relay, and must not wait for one that has been stopped. */
	fcntl(channels[PROCESS_RELAY], F_SETFL, O_NONBLOCK);
	g_unix_fd_add(fd, G_IO_IN, on_signal, NULL);
	g_unix_fd_add(channels[PROCESS_FOREGROUND], G_IO_IN | G_IO_HUP, on_foreground, NULL);
	g_unix_fd_add(channels[PROCESS_RECORDER], G_IO_IN | G_IO_HUP, on_recorder, NULL);
	g_unix_fd_add(channels[PROCESS_RELAY], G_IO_IN | G_IO_HUP, on_relay, NULL);

	/* Some file systems hold no sockets, and the session can do without. */
	int stop = control_listen(session.setup->record, CONTROL_STOP);

	if (stop >= 0)
		g_unix_fd_add(stop, G_IO_IN, on_stop, NULL);
	return 0;
}

/* The command waits at its exec until all of this has worked, and the user has been told. */
static int start(struct error *err)
{
	struct signal_message go;
	struct sync_reply created;

	proc_note_outer_filters();

	int r = allowlist_apply(err) ?: setup_finish(&session, err) ?: watch_channels(err);

	r = r ?: receive_sync_reply(&created);
	if (r < 0)
		return r;
	tell_foreground(&(struct status_message){ STATUS_READY });
	if (recv(session.setup->channels[PROCESS_FOREGROUND], &go, sizeof(go), 0) <= 0)
		return -EPIPE;
	return workers_start(session.setup->listener, session.enforcing, dispatch_notification,
			     &session, err);
}

int main(int argc, char **argv)
{
	int setup = helper_read_arguments(argc, argv);
	struct error err;

	if (setup_read(setup, &session, &err) < 0) {
		error_print(&err);
		return EXIT_TROUBLE;
	}
	close(setup);
	confine_detach("agenttrace-mon");
	if (start(&outcome.error) < 0) {
		outcome.failed = true;
		leave();
	}
	for (;;)
		g_main_context_iteration(NULL, TRUE);
}
