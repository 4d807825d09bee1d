/* The limit: a monitor that traps what `record` traps, and answers "continue" at once. */
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tracer/launch/filter.h"
#include "tracer/transport/notify.h"

static atomic_int listener = -1;

static void *answer(void *unused)
{
	struct seccomp_notif call;
	struct pace pace = { 0 };

	while (listener < 0)
		sched_yield();
	notify_pace_rest(&pace, listener);
	while (notify_receive(listener, &call)) {
		notify_pace(&pace, listener, (pid_t)call.pid);
		notify_continue(listener, call.id);
		notify_pace_rest(&pace, listener);
	}
	return NULL;
}

/* A filter binds only the thread that loads it, and that thread's children. */
int main(int argc, char **argv)
{
	struct sock_fprog filter;
	pthread_t thread;
	int status;

	if (argc < 2 || filter_build(TRACE_RECORD, &filter) < 0 ||
	    pthread_create(&thread, NULL, answer, NULL) != 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return 125;
	listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
	if (listener < 0)
		return 125;
	if (fork() == 0) {
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	_exit(wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 125);
}
