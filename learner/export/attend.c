/* Starting a launcher, and staying with it: to pass signals on, keep its mounts in place and save
 * settings. */
#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "learner/export/launch.h"
#include "learner/export/remount.h"
#include "learner/export/save_calls.h"

enum {
	RETRY_MILLISECONDS = 20,
};

struct attendant {
	const struct launch_plan *plan;
	const char *program;
	pid_t launcher;
	pid_t command; /* 0 until it has been needed, and found */
	int ended_by;  /* the last SIGTERM or SIGHUP that we passed on */
};

static G_NORETURN void become_launcher(struct launch_plan *plan, char *program,
				       const sigset_t *mask)
{
	struct error err;

	/* An open directory would lead out of the sandbox. */
	close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
	for (guint i = 0; i < plan->kept_fds->len; i++)
		fcntl(g_array_index(plan->kept_fds, int, i), F_SETFD, 0);
	if (plan->ignores_interrupts) {
		signal(SIGINT, SIG_IGN);
		signal(SIGQUIT, SIG_IGN);
	}
	sigprocmask(SIG_SETMASK, mask, NULL);
	g_ptr_array_insert(plan->words, 0, program);
	g_ptr_array_add(plan->words, NULL);
	execve(program, (char **)plan->words->pdata, plan->outer);
	error_errno(&err, -errno, "cannot run %s", program);
	error_print(&err);
	_exit(EXIT_TROUBLE);
}

/* Returns its id, or -1. @ret_listener gets the listener for its saves, if there is one. */
static pid_t start_launcher(struct launch_plan *plan, char *program, const sigset_t *mask,
			    int *ret_listener)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;

	pid_t pid = fork();

	if (pid == 0) {
		if (plan->takes_saves)
			save_calls_trap(pair[1]);
		become_launcher(plan, program, mask);
	}
	close(pair[1]);
	*ret_listener = save_calls_receive(pair[0]);
	close(pair[0]);
	return pid;
}

static pid_t find_command(struct attendant *attendant)
{
	const struct launcher *launcher = attendant->plan->model->format->launcher;

	attendant->command = attendant->command
				     ?: launcher->find_command(attendant->plan, attendant->program,
							       attendant->launcher);
	return attendant->command;
}

static void pass_signal_on(struct attendant *attendant, int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) < 0)
		return;

	int signal = (int)info.ssi_signo;
	bool ends = signal == SIGTERM || signal == SIGHUP;

	/* The terminal sends Ctrl-C to the whole job. */
	if (signal == SIGCHLD || signal == SIGPIPE || (info.ssi_code == SI_KERNEL && !ends))
		return;
	attendant->ended_by = ends ? signal : attendant->ended_by;
	if (find_command(attendant))
		kill(attendant->command, signal);
	else
		kill(attendant->launcher, SIGTERM);
}

static int exit_status(const struct attendant *attendant, int status)
{
	if (attendant->ended_by && attendant->plan->model->format->launcher->hides_signals)
		return 128 + attendant->ended_by;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int launch_and_attend(struct launch_plan *plan, char *program, const sigset_t *signals,
		      const sigset_t *old_mask, struct error *err)
{
	g_autoptr(Remounter) remounter = remounter_new(plan->list, err);
	AUTO_CLOSE int signal_fd = signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);
	g_autoptr(Saves) saves = plan->takes_saves ? saves_new(plan->model, plan->list) : NULL;
	AUTO_CLOSE int listener = -1;
	bool has_work = false;
	int status = 0, r = 0;

	if (!remounter)
		return -EINVAL;

	struct attendant attendant = {
		plan, program,
		signal_fd < 0 ? -1 : start_launcher(plan, program, old_mask, &listener)
	};
	struct pollfd fds[] = { { signal_fd, POLLIN },
				{ remounter_descriptor(remounter), POLLIN },
				{ listener, POLLIN } };

	if (attendant.launcher < 0)
		return error_errno(err, -errno, "cannot start %s", program);
	while (waitpid(attendant.launcher, &status, WNOHANG) == 0) {
		poll(fds, G_N_ELEMENTS(fds), has_work ? RETRY_MILLISECONDS : -1);
		pass_signal_on(&attendant, signal_fd);
		if (fds[2].revents & POLLIN)
			save_calls_answer(saves, listener);
		has_work |= remounter_has_work(remounter);
		if (!has_work || r < 0 || !find_command(&attendant))
			continue;
		has_work = false;
		r = remounter_work(remounter, attendant.command, err);
		/* If the command has just ended by itself, nothing is left to protect. */
		if (r < 0 && kill(attendant.command, SIGKILL) < 0)
			r = 0;
	}
	return r < 0 ? error_hint(err, r, "so the command has been ended; start it again")
		     : exit_status(&attendant, status);
}
