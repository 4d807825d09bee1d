/*
 * The threads that answer calls. One of them waits for calls, because the kernel wakes every thread
 * that does. But any step of a call can block: a lookup on FUSE or NFS, a lease, even reading the
 * caller's memory. So a watchdog notices a worker that has been at one call for a few milliseconds,
 * and has another take its place. The slow call then delays only its own caller.
 */
#pragma once

#include "agenttrace/common/error.h"
#include "tracer/tracee/caller.h"

typedef void call_handler(const struct seccomp_notif *notification, void *data);

/* The workers run until no process uses the filter. With @may_grow, more join while calls queue. */
int workers_start(int listener, bool may_grow, call_handler *handle, void *data, struct error *err);

/* For a worker that knows it is about to wait: another takes its place at once. */
void workers_hand_over(void);

/*
 * Once we have picked a call up, its caller sleeps through every signal that does not kill it. So
 * between these two, the worker's own system call is interrupted when the caller's would have been.
 * The second returns the errno that the caller should then get, or 0.
 */
void workers_begin_blocking(const struct caller *caller);
int workers_end_blocking(void);

/* Waits a moment for the calls in hand to end. Returns false if some are stuck. */
bool workers_settle(void);
