#include "tracer/broker/tell.h"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>

#include "tracer/broker/broker.h"
#include "tracer/net/flows.h"
#include "tracer/tracee/cgroup.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/tasks.h"

enum {
	MOST_HELD = 32,
	LOOK_MILLISECONDS = 200,
};

struct teller {
	const struct setup_message *setup;
	atomic_bool has_refused;
	GMutex lock;
	GHashTable *held;	/* struct process -> struct held */
	struct limit_hits told; /* for the streams that are not held */
};

/* Programs of coreutils close their stderr just before they exit, so we take it at the refusal. */
struct held {
	struct teller *teller;
	struct process *process;
	int stream;
	struct stat st;
	struct limit_hits told; /* those before it was held count as told */
};

struct teller *teller_new(const struct setup_message *setup)
{
	struct teller *teller = g_new0(struct teller, 1);

	teller->setup = setup;
	teller->held = g_hash_table_new(NULL, NULL);
	return teller;
}

static bool stat_stderr(const struct process *process, struct stat *ret)
{
	g_autofree char *link = g_strdup_printf("%d/fd/%d", process->pid, STDERR_FILENO);

	return fstatat(proc_root(), link, ret, 0) == 0;
}

static bool is_still_its_stderr(const struct held *held)
{
	struct stat its;

	return stat_stderr(held->process, &its) && is_same_inode(&held->st, &its);
}

/* A full-screen interface has the terminal pass on single keys. */
static bool can_take_a_line(int stream)
{
	struct termios mode;

	if (tcgetattr(stream, &mode) == 0 && !(mode.c_lflag & ICANON))
		return false;
	return poll(&(struct pollfd){ stream, POLLOUT }, 1, 0) > 0;
}

/* If it cannot be written, the lines at the session's end still say it. */
static void write_line(int stream, const char *line, size_t length)
{
	if (can_take_a_line(stream) && write(stream, line, length) < 0)
		return;
}

/* Returns the hits that the stream @st had been told of, and notes that it now knows of @hits. */
static struct limit_hits swap_told(struct teller *teller, const struct stat *st,
				   struct limit_hits hits)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);
	struct limit_hits before = teller->told;
	GHashTableIter all;

	g_hash_table_iter_init(&all, teller->held);
	for (struct held *held; g_hash_table_iter_next(&all, NULL, (void **)&held);) {
		if (is_same_inode(&held->st, st)) {
			before = held->told;
			held->told = hits;
		}
	}
	teller->told = hits;
	return before;
}

static void tell_of_limits(struct teller *teller, int stream)
{
	const struct setup_message *setup = teller->setup;
	struct stat st;

	if (setup->cgroup < 0 || fstat(stream, &st) < 0)
		return;

	struct limit_hits hits = cgroup_hits(setup->cgroup), told = swap_told(teller, &st, hits);

	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		if (!setup->limits[resource] || hits.count[resource] <= told.count[resource])
			continue;

		g_autofree char *hit = cgroup_describe_hit(resource, setup->limits[resource]);
		g_autofree char *line = g_strdup_printf("agenttrace: %s\n", hit);

		write_line(stream, line, strlen(line));
	}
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
	/* For the command itself, the user's closing lines come next. */
	if (ended.revents && held->process->pid != held->teller->setup->command)
		tell_of_limits(held->teller, held->stream);
	let_go(held);
	return NULL;
}

static gboolean has_stream(void *process, void *held, void *st)
{
	return is_same_inode(&((struct held *)held)->st, st);
}

static struct held *add_held(struct teller *teller, const struct caller *caller)
{
	int cgroup = teller->setup->cgroup;
	struct limit_hits hits = cgroup >= 0 ? cgroup_hits(cgroup) : (struct limit_hits){ 0 };
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);

	if (g_hash_table_size(teller->held) >= MOST_HELD ||
	    g_hash_table_contains(teller->held, caller->process))
		return NULL;

	struct held *held = g_new(struct held, 1);

	*held = (struct held){ teller, g_atomic_rc_box_acquire(caller->process),
			       tracee_get_fd(caller, STDERR_FILENO) };
	fstat(held->stream, &held->st);

	const struct held *twin = g_hash_table_find(teller->held, has_stream, &held->st);

	held->told = twin ? twin->told : hits;
	g_hash_table_insert(teller->held, held->process, held);
	return held;
}

static void start_holding(struct teller *teller, const struct caller *caller)
{
	struct held *held = caller->process ? add_held(teller, caller) : NULL;
	GThread *thread =
		held && held->stream >= 0 ? g_thread_try_new(NULL, hold, held, NULL) : NULL;

	if (thread)
		g_thread_unref(thread);
	else if (held)
		let_go(held);
}

void teller_note_refusal(struct teller *teller, const struct caller *caller)
{
	start_holding(teller, caller);
	teller->has_refused = true;
}

void teller_note_exec(struct teller *teller, const struct caller *caller)
{
	struct stat st;

	if (!caller->process || !stat_stderr(caller->process, &st))
		return;
	g_mutex_lock(&teller->lock);

	bool is_held = g_hash_table_find(teller->held, has_stream, &st);

	g_mutex_unlock(&teller->lock);
	if (!is_held)
		start_holding(teller, caller);
}

static int stderr_of(struct teller *teller, const struct caller *caller)
{
	int stream = tracee_get_fd(caller, STDERR_FILENO);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);
	const struct held *held = g_hash_table_lookup(teller->held, caller->process);

	return stream < 0 && held ? fcntl(held->stream, F_DUPFD_CLOEXEC, 0) : stream;
}

void teller_tell(const struct broker *broker, int64_t process, int stream)
{
	char line[LONGEST_TOLD_LINE];
	AUTO_CLOSE int conversation = stream < 0 ? -1 : outbox_start_conversation(broker->outbox);
	ssize_t length = conversation >= 0 && wire_send(conversation, MESSAGE_FAILED,
							&(struct failed_message){ process }) == 0
				 ? recv(conversation, line, sizeof(line), MSG_WAITALL)
				 : 0;

	if (length > 0)
		write_line(stream, line, (size_t)length);
}

void broker_exit(struct job *job)
{
	const struct caller *caller = &job->call->caller;
	struct teller *teller = job->broker->teller;

	if (!caller->process || !(uint8_t)job->call->args[0])
		return;
	/* A client that turns our certificate down exits before the relay has said so. */
	if (job->broker->has_credentials)
		flows_settle(job->broker->flows, caller->process_id);
	if (!teller->has_refused && teller->setup->cgroup < 0)
		return;

	AUTO_CLOSE int stream = stderr_of(teller, caller);

	if (teller->has_refused)
		teller_tell(job->broker, caller->process_id, stream);
	tell_of_limits(teller, stream);
}
