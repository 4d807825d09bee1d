/* The processes of the session, learnt of as they make their first call. */
#pragma once

#include "tracer/recorder/queue.h"

struct process {
	int64_t id;
	pid_t pid;
	pid_t parent_pid;
	int pidfd;
	bool used_relay;       /* its recvfrom and recvmsg may need a source address put right */
	bool last_open_missed; /* so the next probably will */
	bool hidden;	       /* it asked not to be dumpable */

	bool loading; /* it is a loader run directly, and has yet to open its program */

	/* Kept by programs.c. */
	bool identified;
	struct program *program; /* NULL before the command's first exec */
	GSList *attempts;	 /* execs whose outcome we have not seen */
};

struct tasks;

struct tasks *tasks_new(struct queue *queue);

/* The process that thread @tid belongs to, or NULL if it has gone. Valid until the next call. */
struct process *tasks_find(struct tasks *tasks, pid_t tid);
/* The same for any pid, but only if we know it already. */
struct process *tasks_peek(struct tasks *tasks, pid_t pid);
/* Whether @pid, a process or a thread, is part of the session. */
bool tasks_is_inside(struct tasks *tasks, pid_t pid);
