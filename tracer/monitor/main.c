/* The monitor's life: setting up, reaping, and closing the record. Calls are in dispatch.c. */
#include <glib-unix.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agenttrace/schema/control.h"
#include "tracer/judge/landlock.h"
#include "tracer/launch/launch.h"
#include "tracer/monitor/actions.h"
#include "tracer/monitor/ask.h"
#include "tracer/monitor/backup.h"
#include "tracer/monitor/dispatch.h"
#include "tracer/net/host_names.h"
#include "tracer/net/servers.h"
#include "tracer/recorder/findings.h"
#include "tracer/recorder/queue.h"
#include "tracer/relay/relay.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/mount_ns.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/programs.h"
#include "tracer/tracee/tasks.h"

enum {
	/* Between SIGTERM and SIGKILL, for what the command left behind. */
	GRACE_MILLISECONDS = 300,
};

struct supervisor {
	struct launch *launch;
	struct session session;
	struct child child;
	pid_t job; /* the foreground's process group */
	bool command_ended;
	bool foreground_released;
	struct notice last;
};

static void tell_foreground(const struct supervisor *self, const struct notice *notice)
{
	send(self->launch->channel, notice, sizeof(*notice), MSG_NOSIGNAL);
	if (notice->kind == NOTICE_CONTINUED || notice->kind == NOTICE_ENDED)
		if (getppid() == self->launch->foreground)
			kill(self->launch->foreground, SIGCONT);
}

static void note_trouble(struct supervisor *self, int r, const struct error *err)
{
	if (r < 0 && !self->last.trouble) {
		self->last.trouble = EXIT_TROUBLE;
		self->last.error = *err;
	}
}

static void release_foreground(struct supervisor *self)
{
	if (!self->foreground_released)
		tell_foreground(self, &self->last);
	self->foreground_released = true;
}

/* The lock stays held, so that no thread adds to the record as it closes. */
static G_NORETURN void finish(struct supervisor *self)
{
	struct error err;

	control_remove(self->launch->record);
	observer_take_stock(self->session.observer);
	backup_finish(self->session.backup);
	note_trouble(self, queue_finish(self->session.queue, &err), &err);
	if (self->session.policy)
		note_trouble(self, policy_save_claims(self->session.policy, &err), &err);
	release_foreground(self);
	_exit(0);
}

static void command_changed(struct supervisor *self, int status)
{
	if (WIFSTOPPED(status)) {
		tell_foreground(self, &(struct notice){ NOTICE_STOPPED, WSTOPSIG(status) });
	} else if (WIFCONTINUED(status)) {
		tell_foreground(self, &(struct notice){ NOTICE_CONTINUED });
	} else {
		self->command_ended = true;
		self->last.status = status;
		self->last.trouble = spawn_failure(self->launch, &self->child, &self->last.error);
		queue_ended(self->session.queue,
			    WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
	}
}

static gboolean end_leftovers(void *unused)
{
	proc_end_descendants();
	return G_SOURCE_CONTINUE;
}

static void reap(struct supervisor *self)
{
	SESSION_LOCKED(&self->session);
	struct error err;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0)
		if (pid == self->child.pid && !self->command_ended)
			command_changed(self, status);
	if (pid < 0)
		finish(self);
	if (!self->command_ended || self->last.leftovers)
		return;
	self->last.leftovers = proc_signal_descendants(0, 0, self->session.enforcing ? SIGTERM : 0);
	if (self->session.enforcing) {
		g_timeout_add(GRACE_MILLISECONDS, end_leftovers, NULL);
	} else if (self->last.leftovers) {
		observer_take_stock(self->session.observer);
		note_trouble(self, queue_flush(self->session.queue, &err), &err);
		release_foreground(self);
	}
}

static gboolean on_signal(int fd, GIOCondition condition, void *data)
{
	struct supervisor *self = data;
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) < 0)
		return G_SOURCE_CONTINUE;
	if (info.ssi_signo == SIGCHLD)
		reap(self);
	else if (self->command_ended && !proc_is_descendant((pid_t)info.ssi_pid))
		proc_signal_descendants(0, 0, (int)info.ssi_signo);
	return G_SOURCE_CONTINUE;
}

static gboolean on_order(int fd, GIOCondition condition, void *data)
{
	struct supervisor *self = data;
	struct order order;
	bool foreground_alive = recv(fd, &order, sizeof(order), 0) > 0;

	if (self->command_ended)
		return foreground_alive;

	pid_t group = getpgid(self->child.pid);

	/* Whoever kills the foreground means the command. */
	if (!foreground_alive)
		kill(self->child.pid, SIGKILL);
	else if (!order.to_job)
		kill(self->child.pid, order.signal);
	/* Alone, it would have led the job already, and making its own group changed nothing. */
	else if (group == self->child.pid && self->job == self->launch->foreground)
		kill(-group, order.signal);
	return foreground_alive;
}

/* Leaves the terminal's session and the user's files, so that we hold on to nothing of theirs. */
static void detach(void)
{
	struct rlimit files;

	setsid();
	release_inherited_descriptors();
	prctl(PR_SET_DUMPABLE, 0);
	if (!g_getenv("AGENTTRACE_DEBUG"))
		dup2(STDIN_FILENO, STDERR_FILENO);
	umask(077);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static int set_up(struct supervisor *self, struct notice *ready, struct error *err)
{
	const struct launch *launch = self->launch;
	struct session *session = &self->session;

	prctl(PR_SET_CHILD_SUBREAPER, 1);

	int r = proc_check(err);

	session->policy = launch->options->policy;
	session->enforcing = launch->options->mode == TRACE_RUN;
	if (r == 0 && session->policy)
		r = enforcer_new(session->policy, !session->enforcing, &session->enforcer, err);
	r = r ?: queue_start(launch->record, &launch->info, &session->queue, err);
	if (r == 0)
		r = spawn_command(launch,
				  session->enforcing ? session->enforcer->landlock->ruleset : -1,
				  &self->child, err);
	if (r < 0)
		return r;
	detach();
	r = tracee_check_access(self->child.pid, STDIN_FILENO, &ready->error, err);
	if (r < 0)
		return r;
	if (session->enforcing && ready->error.message[0]) {
		*err = ready->error;
		return error_prefix(err, -EPERM, "cannot enforce a profile: ");
	}
	session->listener = self->child.listener;
	session->sensitive = sensitive_set_new(launch->options->dirs);
	session->tasks = tasks_new(session->queue);
	session->programs = programs_new(session->queue);
	session->mount_ns = mount_ns_new();
	session->names = names_new();
	session->servers = servers_new(session->enforcing);
	session->observer = observer_new(session, &launch->info, launch->foreground);
	session->backup = backup_new(session, launch->record);
	session->relay = relay_new(session);
	if (chdir("/") < 0 || !session->mount_ns)
		return error_errno(err, -errno, "cannot open the root folder");
	r = queue_flush(session->queue, err);
	if (r == 0 && launch->options->ask_seconds)
		r = asker_new(session, launch->record, dispatch_call, &session->asker, err);
	return r;
}

static int watch_signals(struct supervisor *self, struct error *err)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGTERM);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	if (fd < 0)
		return error_errno(err, -errno, "cannot watch the command");
	g_unix_fd_add(fd, G_IO_IN, on_signal, self);
	g_unix_fd_add(self->launch->channel, G_IO_IN | G_IO_HUP, on_order, self);
	return 0;
}

void supervise(struct launch *launch)
{
	static struct supervisor self;
	struct notice ready = { NOTICE_READY };
	struct order go;

	self = (struct supervisor){
		.launch = launch,
		.session = { .options = launch->options, .lock = PTHREAD_MUTEX_INITIALIZER },
		.job = getpgrp(),
		.last = { NOTICE_ENDED },
	};

	int r = set_up(&self, &ready, &self.last.error) ?: watch_signals(&self, &self.last.error);

	if (r == 0) {
		tell_foreground(&self, &ready);
		r = recv(launch->channel, &go, sizeof(go), 0) > 0 ? 0 : -EPIPE;
	}
	if (r < 0 || dispatch_start(&self.session, &self.last.error) < 0) {
		proc_end_descendants();
		self.last.trouble = EXIT_TROUBLE;
		release_foreground(&self);
		_exit(EXIT_TROUBLE);
	}
	for (;;)
		g_main_context_iteration(NULL, TRUE);
}
