#include "tracer/tracee/tasks.h"

#include <signal.h>
#include <sys/syscall.h>

#include "tracer/tracee/proc.h"

enum {
	FEWEST_BEFORE_SWEEP = 128,
	/* So that we can still resolve paths, write the record and end the rest. */
	RESERVED_DESCRIPTORS = 32,
	DEEPEST_UNSEEN_ANCESTRY = 256,
};

struct tasks {
	struct outbox *outbox;
	GMutex lock;
	GHashTable *by_tid; /* each entry holds a reference to its process */
	guint sweep_at;
	int64_t last_id;
	pid_t self;
	long descriptor_limit;
	atomic_bool share_descriptors; /* any two of them, ever */
};

static void process_clear(void *data)
{
	struct process *process = data;

	close_fd(&process->pidfd);
	g_slist_free_full(process->attempts, exec_attempt_free);
	program_unref(process->program);
	g_mutex_clear(&process->identifying);
}

void process_unref(struct process *process)
{
	if (process)
		g_atomic_rc_box_release_full(process, process_clear);
}

struct tasks *tasks_new(struct outbox *outbox)
{
	struct tasks *tasks = g_new0(struct tasks, 1);

	tasks->outbox = outbox;
	tasks->by_tid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_unref);
	tasks->sweep_at = FEWEST_BEFORE_SWEEP;
	tasks->self = getpid();
	tasks->descriptor_limit = sysconf(_SC_OPEN_MAX);
	return tasks;
}

/*
 * We are not told when a task ends, and its id may have been given out again. The pidfd vouches for
 * the process, and tgkill for the thread still being one of its own.
 */
static gboolean is_stale(void *key, void *value, void *unused)
{
	const struct process *process = value;
	pid_t tid = GPOINTER_TO_INT(key);

	if (tid != process->pid && tgkill(process->pid, tid, 0) < 0 && errno == ESRCH)
		return TRUE;
	return syscall(SYS_pidfd_send_signal, process->pidfd, 0, NULL, 0) < 0 && errno == ESRCH;
}

static void sweep(struct tasks *tasks)
{
	g_hash_table_foreach_remove(tasks->by_tid, is_stale, NULL);
	tasks->sweep_at = MAX(FEWEST_BEFORE_SWEEP, 2 * g_hash_table_size(tasks->by_tid));
}

static struct process *peek(struct tasks *tasks, pid_t pid)
{
	struct process *process = g_hash_table_lookup(tasks->by_tid, GINT_TO_POINTER(pid));

	return process && !is_stale(GINT_TO_POINTER(pid), process, NULL) ? process : NULL;
}

static struct process *find(struct tasks *tasks, pid_t tid, int depth);

static struct process *add_process(struct tasks *tasks, const struct proc_status *status, int depth)
{
	/* A subshell may never make a call of its own, and still belongs in the tree. */
	struct process *parent = status->parent == tasks->self || depth > DEEPEST_UNSEEN_ANCESTRY
					 ? NULL
					 : find(tasks, status->parent, depth + 1);
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, status->tgid, 0);

	if (pidfd >= tasks->descriptor_limit - RESERVED_DESCRIPTORS)
		errno = EMFILE;
	if (pidfd < 0 || pidfd >= tasks->descriptor_limit - RESERVED_DESCRIPTORS)
		return NULL;

	struct process *process = g_atomic_rc_box_new0(struct process);

	*process = (struct process){
		.id = ++tasks->last_id,
		.pid = status->tgid,
		.parent_pid = status->parent,
		.pidfd = take_fd(&pidfd),
		.used_relay = parent && parent->used_relay,
		.hidden = parent && parent->hidden,
	};
	outbox_put(tasks->outbox, MESSAGE_PROCESS,
		   &(struct process_row){ process->id, parent ? parent->id : 0, process->pid });
	return process;
}

static struct process *find(struct tasks *tasks, pid_t tid, int depth)
{
	struct process *process = peek(tasks, tid);
	struct proc_status status;

	if (process || proc_status(tid, &status) < 0)
		return process;
	if (status.tgid == tid) {
		process = add_process(tasks, &status, depth);
	} else {
		process = find(tasks, status.tgid, depth);
		if (process)
			g_atomic_rc_box_acquire(process);
	}
	if (process)
		g_hash_table_replace(tasks->by_tid, GINT_TO_POINTER(tid), process);
	return process;
}

int tasks_find(struct tasks *tasks, pid_t tid, struct process **ret)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tasks->lock);

	if (g_hash_table_size(tasks->by_tid) >= tasks->sweep_at)
		sweep(tasks);

	struct process *process = find(tasks, tid, 0);

	/* The dead may be holding the descriptors that we lacked. */
	if (!process && errno == EMFILE) {
		sweep(tasks);
		process = find(tasks, tid, 0);
	}
	if (!process)
		return errno == EMFILE ? -EMFILE : -ESRCH;
	*ret = g_atomic_rc_box_acquire(process);
	return 0;
}

struct process *tasks_peek(struct tasks *tasks, pid_t pid)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tasks->lock);
	struct process *process = peek(tasks, pid);

	return process ? g_atomic_rc_box_acquire(process) : NULL;
}

bool tasks_is_inside(struct tasks *tasks, pid_t pid)
{
	g_autoptr(Process) known = tasks_peek(tasks, pid);

	return known || proc_is_descendant(pid);
}

void tasks_note_shared_descriptors(struct tasks *tasks)
{
	tasks->share_descriptors = true;
}

/* In this order: a thread that has ended could have started such a process. */
bool tasks_has_descriptors_alone(const struct tasks *tasks, pid_t tid)
{
	struct proc_status status;

	return proc_status(tid, &status) == 0 && status.threads == 1 && !tasks->share_descriptors;
}

bool tasks_have_writer(struct tasks *tasks, const struct stat *st)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	GHashTableIter each;
	void *tid, *value;

	g_mutex_lock(&tasks->lock);
	for (g_hash_table_iter_init(&each, tasks->by_tid);
	     g_hash_table_iter_next(&each, &tid, &value);)
		if (((struct process *)value)->pid == GPOINTER_TO_INT(tid))
			g_array_append_val(pids, ((struct process *)value)->pid);
	g_mutex_unlock(&tasks->lock);
	for (guint i = 0; i < pids->len; i++)
		if (proc_is_writing(g_array_index(pids, pid_t, i), st))
			return true;
	return false;
}
