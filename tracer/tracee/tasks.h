/* The processes of the session, learnt of as they make their first call. Any thread may ask. */
#pragma once

#include "tracer/tracee/program.h"
#include "tracer/transport/outbox.h"

struct process {
	int64_t id;
	pid_t pid;
	pid_t parent_pid;
	int pidfd;
	atomic_bool used_relay; /* its recvfrom and recvmsg may need a source address put right */
	atomic_bool last_open_missed; /* so the next probably will */
	atomic_bool hidden;	      /* it asked not to be dumpable */
	atomic_bool loading; /* it is a loader run directly, and has yet to open its program */

	/* identify.c keeps these, and says what guards them. */
	GMutex identifying;
	bool identified;
	struct program *program;
	GSList *attempts;
};

void process_unref(struct process *process); /* Accepts NULL. */
typedef struct process Process;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_unref)

/* Each new process gets a row in @outbox. */
struct tasks *tasks_new(struct outbox *outbox);

/* A reference to the process that thread @tid belongs to. Fails with -ESRCH or -EMFILE. */
int tasks_find(struct tasks *tasks, pid_t tid, struct process **ret);
/* The same for any pid, but NULL unless we know it already. */
struct process *tasks_peek(struct tasks *tasks, pid_t pid);
/* Whether @pid, a process or a thread, is part of the session. */
bool tasks_is_inside(struct tasks *tasks, pid_t pid);

/* Whether a process that we know has the file @st open for writing. It looks at all their
 * descriptors. */
bool tasks_have_writer(struct tasks *tasks, const struct stat *st);

/* A process is about to start another that has the same table of descriptors. */
void tasks_note_shared_descriptors(struct tasks *tasks);
/* Whether nothing can change the descriptors of thread @tid while it waits for us. */
bool tasks_has_descriptors_alone(const struct tasks *tasks, pid_t tid);
