/*
 * Once we have picked a call up, its caller sleeps through every signal that does not kill it. So
 * the main thread watches waiting callers, and interrupts our call when theirs would have been.
 */
#include "tracer/monitor/workers.h"

#include <signal.h>

#include "tracer/tracee/proc.h"
#include "tracer/transport/notify.h"

enum {
	WATCH_MILLISECONDS = 10,
};

#define INTERRUPT SIGRTMIN

struct job {
	struct request *req;
	pthread_t thread;
	bool shared_signal_seen;
	int interruption; /* the errno for the caller if our call is interrupted */
};

static GMutex lock;
static GList *running;
static bool watching;

/* The errno that the caller's call should end with now, or 0. */
static int interruption(struct job *job)
{
	const struct request *req = job->req;
	struct proc_status status;

	if (proc_status(req->tid, &status) < 0 || !request_is_pending(req))
		return EINTR;
	if (status.pending & ~status.blocked)
		return KERNEL_ERESTARTSYS;

	/*
	 * Another thread may be about to take a signal meant for the process, so it must be seen
	 * twice. The kernel offers it to the leader first; ERESTARTSYS would leak to any other.
	 */
	bool seen_before = job->shared_signal_seen;

	job->shared_signal_seen = status.shared_pending & ~status.blocked;
	if (!job->shared_signal_seen || (!seen_before && status.threads > 1))
		return 0;
	return req->tid == req->pid ? KERNEL_ERESTARTSYS : EINTR;
}

static gboolean watch(void *unused)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	for (GList *link = running; link; link = link->next) {
		struct job *job = link->data;

		job->interruption = job->interruption ?: interruption(job);
		if (job->interruption)
			pthread_kill(job->thread, INTERRUPT);
	}
	watching = running != NULL;
	return watching;
}

static void set_running(struct job *job, bool is_running)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	running = is_running ? g_list_prepend(running, job) : g_list_remove(running, job);
	if (running && !watching)
		g_timeout_add(WATCH_MILLISECONDS, watch, NULL);
	watching |= running != NULL;
}

static void work(void *data, void *unused)
{
	g_autoptr(Request) req = data;
	struct job job = { req, pthread_self() };
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, INTERRUPT);
	set_running(&job, true);
	pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
	req->slow(req);
	set_running(&job, false);
	pthread_sigmask(SIG_BLOCK, &interrupt, NULL);
	if (req->answer == ANSWER_RETURN && req->value == -EINTR && job.interruption)
		req->value = -job.interruption;
	request_answer(req);
}

static void do_nothing(int signal)
{
}

void slow_start(struct request *req)
{
	static GThreadPool *pool;

	if (!pool) {
		sigaction(INTERRUPT, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
		pool = g_thread_pool_new(work, NULL, -1, FALSE, NULL);
	}
	req->process = NULL;
	g_thread_pool_push(pool, req, NULL);
}
