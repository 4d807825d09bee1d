#include "tracer/broker/tell.h"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>

#include "tracer/broker/broker.h"
#include "tracer/net/flows.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/tasks.h"

enum {
	MOST_HELD = 32,
	LOOK_MILLISECONDS = 200,
};

struct teller {
	atomic_bool has_refused;
	GMutex lock;
	GHashTable *held; /* struct process -> struct held */
};

/* Programs of coreutils close their stderr just before they exit, so we take it at the refusal. */
struct held {
	struct teller *teller;
	struct process *process;
	int stream;
};

struct teller *teller_new(void)
{
	struct teller *teller = g_new0(struct teller, 1);

	teller->held = g_hash_table_new(NULL, NULL);
	return teller;
}

static bool is_still_its_stderr(const struct held *held)
{
	g_autofree char *link = g_strdup_printf("%d/fd/%d", held->process->pid, STDERR_FILENO);
	struct stat ours, its;

	return fstat(held->stream, &ours) == 0 && fstatat(proc_root(), link, &its, 0) == 0 &&
	       is_same_inode(&ours, &its);
}

static void let_go(struct held *held)
{
	g_mutex_lock(&held->teller->lock);
	g_hash_table_remove(held->teller->held, held->process);
	g_mutex_unlock(&held->teller->lock);
	close_fd(&held->stream);
	process_unref(held->process);
	g_free(held);
}

/* Whoever reads a pipe waits until we too have closed it: so not long after its owner has. */
static void *hold(void *data)
{
	struct held *held = data;
	struct pollfd ended = { held->process->pidfd, POLLIN };

	for (int misses = 0; misses < 2 && poll(&ended, 1, LOOK_MILLISECONDS) == 0;)
		misses = is_still_its_stderr(held) ? 0 : misses + 1;
	let_go(held);
	return NULL;
}

static struct held *start_holding(struct teller *teller, const struct caller *caller)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);

	if (g_hash_table_size(teller->held) >= MOST_HELD ||
	    g_hash_table_contains(teller->held, caller->process))
		return NULL;

	struct held *held = g_new(struct held, 1);

	*held = (struct held){ teller, g_atomic_rc_box_acquire(caller->process),
			       tracee_get_fd(caller, STDERR_FILENO) };
	g_hash_table_insert(teller->held, held->process, held);
	return held;
}

void teller_note_refusal(struct teller *teller, const struct caller *caller)
{
	struct held *held = caller->process ? start_holding(teller, caller) : NULL;
	GThread *thread =
		held && held->stream >= 0 ? g_thread_try_new(NULL, hold, held, NULL) : NULL;

	teller->has_refused = true;
	if (thread)
		g_thread_unref(thread);
	else if (held)
		let_go(held);
}

static int stderr_of(struct teller *teller, const struct caller *caller)
{
	int stream = tracee_get_fd(caller, STDERR_FILENO);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);
	const struct held *held = g_hash_table_lookup(teller->held, caller->process);

	return stream < 0 && held ? fcntl(held->stream, F_DUPFD_CLOEXEC, 0) : stream;
}

/* A full-screen interface has the terminal pass on single keys. */
static bool can_take_a_line(int stream)
{
	struct termios mode;

	if (tcgetattr(stream, &mode) == 0 && !(mode.c_lflag & ICANON))
		return false;
	return poll(&(struct pollfd){ stream, POLLOUT }, 1, 0) > 0;
}

void teller_tell(const struct broker *broker, int64_t process, int stream)
{
	char line[LONGEST_TOLD_LINE];
	AUTO_CLOSE int conversation = stream < 0 ? -1 : outbox_start_conversation(broker->outbox);
	ssize_t length = conversation >= 0 && wire_send(conversation, MESSAGE_FAILED,
							&(struct failed_message){ process }) == 0
				 ? recv(conversation, line, sizeof(line), MSG_WAITALL)
				 : 0;

	/* If it cannot be written, the list at the session's end still has the refusal. */
	if (length > 0 && can_take_a_line(stream) && write(stream, line, (size_t)length) < 0)
		return;
}

void broker_exit(struct job *job)
{
	const struct caller *caller = &job->call->caller;

	if (!caller->process || !(uint8_t)job->call->args[0])
		return;
	/* A client that turns our certificate down exits before the relay has said so. */
	if (job->broker->has_credentials)
		flows_settle(job->broker->flows, caller->process_id);
	if (!job->broker->teller->has_refused)
		return;

	AUTO_CLOSE int stream = stderr_of(job->broker->teller, caller);

	teller_tell(job->broker, caller->process_id, stream);
}
