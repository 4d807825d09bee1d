#include "tracer/monitor/workers.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "tracer/tracee/proc.h"

enum {
	TICK_MICROSECONDS = 2000,
	/* Slow calls come in crowds, and each one costs those behind it up to two ticks. */
	QUICK_TICK_MICROSECONDS = 200,
	QUICK_TICKS = 20,
	IDLE_TICKS = 50, /* after which the watchdog sleeps until the next call */
	/* Between looks at blocked callers' signals. The more callers, the more a look costs. */
	SIGNAL_CHECK_MICROSECONDS = 10000,
	SIGNAL_CHECK_MICROSECONDS_EACH = 500,
	SETTLE_MILLISECONDS = 1000,
	/* A worker is added after so many calls in a row had others behind them, and leaves after
	 * so many had none. */
	CROWDED_CALLS = 4,
	CALM_CALLS = 32,
	MOST_ADDED = 7,
	MOST_SPARES = 8,
	STACK_BYTES = 1 << 20,
	SLICE_NANOSECONDS = 100000,
};

#define INTERRUPT SIGRTMIN

struct worker {
	pthread_t thread;
	atomic_uint steps; /* odd while it handles a call */
	atomic_bool is_replaced;
	int streak; /* of calls with a queue behind them; if negative, without */

	/* Under the pool's lock. */
	unsigned steps_seen; /* by the watchdog, at its last tick */
	const struct caller *blocked_for;
	bool shared_signal_seen;
	int interruption;
};

static struct {
	int listener;
	call_handler *handle;
	void *data;
	atomic_bool watchdog_sleeps;

	GMutex lock;
	GCond work_began;
	GCond place_offered;
	GList *workers;
	int vacancies; /* places at the listener that no thread has or is on its way to */
	int offers;    /* places that spare threads have been woken for */
	int spares;
	int added; /* places, because calls queue */
	int most_added;
} pool;

static __thread struct worker *self;

/*
 * From Linux 6.12 on, a short time slice lets us run ahead of the busy processes that wait for us.
 */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) < 0 ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime = SLICE_NANOSECONDS;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *work(void *worker);

static int start_thread(pthread_t *thread, void *(*run)(void *), void *data)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

	int r = -pthread_create(thread, &attributes, run, data);

	pthread_attr_destroy(&attributes);
	return r;
}

/* This and replace() need the lock. If no thread can be had now, the watchdog tries again. */
static int fill_vacancies(void)
{
	for (; pool.vacancies && pool.spares; pool.vacancies--, pool.spares--, pool.offers++)
		g_cond_signal(&pool.place_offered);
	for (; pool.vacancies; pool.vacancies--) {
		struct worker *worker = g_new0(struct worker, 1);
		int r = start_thread(&worker->thread, work, worker);

		if (r < 0) {
			g_free(worker);
			return r;
		}
		pool.workers = g_list_prepend(pool.workers, worker);
	}
	return 0;
}

/* One worker is fastest for one caller. For a crowd it would wait for each in turn to take its
 * descriptor. */
static void follow_demand(bool has_queue)
{
	self->streak = has_queue ? MAX(self->streak, 0) + 1 : MIN(self->streak, 0) - 1;
	if (self->streak < CROWDED_CALLS && self->streak > -CALM_CALLS)
		return;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);

	self->streak = 0;
	if (has_queue && pool.added < pool.most_added) {
		pool.added++;
		pool.vacancies++;
		fill_vacancies();
	} else if (!has_queue && pool.added && !pool.vacancies &&
		   !atomic_exchange(&self->is_replaced, true)) {
		pool.added--;
	}
}

static void serve_until_replaced(void)
{
	struct seccomp_notif notification;
	struct pace pace = { 0 };

	while (!self->is_replaced) {
		notify_pace_rest(&pace, pool.listener);
		if (!notify_receive(pool.listener, &notification))
			return;
		self->steps++;
		if (pool.watchdog_sleeps) {
			g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);

			g_cond_signal(&pool.work_began);
		}
		if (pool.most_added)
			follow_demand((pid_t)notification.pid != pace.caller &&
				      notify_has_queue(pool.listener));
		notify_pace(&pace, pool.listener, (pid_t)notification.pid);
		pool.handle(&notification, pool.data);
		self->steps++;
	}
}

/* Waits as a spare. Returns false if this thread is to end instead. */
static bool await_place(void)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);

	if (!self->is_replaced || pool.spares >= MOST_SPARES) {
		pool.workers = g_list_remove(pool.workers, self);
		return false;
	}
	pool.spares++;
	while (!pool.offers)
		g_cond_wait(&pool.place_offered, &pool.lock);
	pool.offers--;
	self->is_replaced = false;
	return true;
}

static void *work(void *worker)
{
	self = worker;
	ask_for_short_slices();
	do
		serve_until_replaced();
	while (await_place());
	g_free(worker);
	return NULL;
}

static void replace(struct worker *worker)
{
	pool.vacancies += !atomic_exchange(&worker->is_replaced, true);
	fill_vacancies();
}

void workers_hand_over(void)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);

	if (self)
		replace(self);
}

/* The errno that the caller's call should end with now, or 0. */
static int interruption(struct worker *worker)
{
	const struct caller *caller = worker->blocked_for;
	struct proc_status status;

	if (proc_status(caller->tid, &status) < 0 || !caller_is_waiting(caller))
		return EINTR;
	if (status.pending & ~status.blocked)
		return KERNEL_ERESTARTSYS;

	/*
	 * Another thread may be about to take a signal meant for the process, so it must be seen
	 * twice. ERESTARTSYS works only in the thread that takes the signal, and the kernel offers
	 * that to the leader first. Any other could see errno 512.
	 */
	bool seen_before = worker->shared_signal_seen;

	worker->shared_signal_seen = status.shared_pending & ~status.blocked;
	if (!worker->shared_signal_seen || (!seen_before && status.threads > 1))
		return 0;
	return caller->tid == caller->pid ? KERNEL_ERESTARTSYS : EINTR;
}

static void set_blocked_for(const struct caller *caller)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);

	self->blocked_for = caller;
	if (caller) {
		g_cond_signal(&pool.work_began);
		self->shared_signal_seen = false;
		self->interruption = 0;
		replace(self);
	}
}

static void mask_interrupt(int how)
{
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, INTERRUPT);
	pthread_sigmask(how, &interrupt, NULL);
}

void workers_begin_blocking(const struct caller *caller)
{
	set_blocked_for(caller);
	mask_interrupt(SIG_UNBLOCK);
}

int workers_end_blocking(void)
{
	set_blocked_for(NULL);
	mask_interrupt(SIG_BLOCK);
	return self->interruption;
}

/* Returns when to do this again, or 0 if no worker is blocked for a caller. */
static int64_t interrupt_blocked_workers(void)
{
	int64_t count = 0;

	for (GList *link = pool.workers; link; link = link->next) {
		struct worker *worker = link->data;

		if (!worker->blocked_for)
			continue;
		count++;
		worker->interruption = worker->interruption ?: interruption(worker);
		/* Again each time, as the signal may have come just before its system call. */
		if (worker->interruption)
			pthread_kill(worker->thread, INTERRUPT);
	}
	return count ? g_get_monotonic_time() + SIGNAL_CHECK_MICROSECONDS +
			       count * SIGNAL_CHECK_MICROSECONDS_EACH
		     : 0;
}

enum activity {
	IDLE,
	BUSY,
	STALLED,
};

static enum activity replace_stalled_workers(void)
{
	enum activity activity = fill_vacancies() < 0 ? BUSY : IDLE;

	for (GList *link = pool.workers; link; link = link->next) {
		struct worker *worker = link->data;
		unsigned steps = worker->steps;

		if (steps != worker->steps_seen) {
			activity = MAX(activity, BUSY);
		} else if (steps % 2 && !worker->is_replaced) {
			replace(worker);
			activity = STALLED;
		}
		worker->steps_seen = steps;
	}
	return activity;
}

static void *watch(void *unused)
{
	int64_t signals_due = 0;

	for (int idle = 0, quick = 0;; quick -= quick > 0) {
		if (idle < IDLE_TICKS)
			g_usleep(quick ? QUICK_TICK_MICROSECONDS : TICK_MICROSECONDS);

		g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);

		/* Set first, so that a worker that begins meanwhile is seen, or wakes us. */
		pool.watchdog_sleeps = idle >= IDLE_TICKS;

		enum activity activity = replace_stalled_workers();

		if (g_get_monotonic_time() >= signals_due)
			signals_due = interrupt_blocked_workers();
		if (activity == IDLE && pool.watchdog_sleeps)
			g_cond_wait_until(&pool.work_began, &pool.lock, signals_due ?: INT64_MAX);
		idle = activity == IDLE ? MIN(idle + 1, IDLE_TICKS) : 0;
		quick = activity == STALLED ? QUICK_TICKS : quick;
		pool.watchdog_sleeps = false;
	}
	return NULL;
}

static void do_nothing(int signal)
{
}

int workers_start(int listener, bool may_grow, call_handler *handle, void *data, struct error *err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);
	/* The tests ask for several, to make calls overlap all the time. */
	const char *count = g_getenv("AGENTTRACE_WORKERS") ?: "1";
	pthread_t watchdog;

	sigaction(INTERRUPT, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	pool.listener = listener;
	pool.handle = handle;
	pool.data = data;
	pool.most_added = may_grow ? MIN(2 * (int)g_get_num_processors() - 1, MOST_ADDED) : 0;
	pool.vacancies = (int)CLAMP(strtol(count, NULL, 10), 1, 64);

	int r = fill_vacancies() ?: start_thread(&watchdog, watch, NULL);

	if (r == 0)
		return 0;
	error_errno(err, r, "cannot start the monitor's threads");
	return error_hint(err, r,
			  "raise the limit with ulimit -u; agenttrace itself takes about 12");
}

static bool is_any_busy(void)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool.lock);

	for (GList *link = pool.workers; link; link = link->next)
		if (((struct worker *)link->data)->steps % 2)
			return true;
	return false;
}

bool workers_settle(void)
{
	for (int i = 0; i < SETTLE_MILLISECONDS && is_any_busy(); i++)
		g_usleep(1000);
	return !is_any_busy();
}
