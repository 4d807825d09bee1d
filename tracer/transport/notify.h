/* The seccomp listener's requests. libseccomp 2.5 wraps too few of them to be of use. */
#pragma once

#include <linux/seccomp.h>

#include "agenttrace/common/util.h"

/* Errors that the kernel acts on and never shows, provided that a signal is pending. */
enum {
	KERNEL_ERESTARTSYS = 512,
	KERNEL_ERESTARTNOINTR = 513,
};

/* Waits for a call. Returns false once no process uses the filter. */
bool notify_receive(int listener, struct seccomp_notif *ret);
/* Whether a call waits that no thread has taken. */
bool notify_has_queue(int listener);
/* Thread ids are reused: only a call that is still pending proves whose memory we read. */
bool notify_is_pending(int listener, uint64_t id);

/* These return false if the caller has gone. A negative @value is an errno. */
bool notify_continue(int listener, uint64_t id);
bool notify_return(int listener, uint64_t id, int64_t value);

/* Gives the caller a copy of @fd. Returns its number there, or -errno. */
int notify_add_fd(int listener, uint64_t id, int fd, bool close_on_exec);

/*
 * From Linux 6.6 on, caller and monitor can take turns on one CPU. That is fastest while we come to
 * each caller's CPU. But a call that arrived while we were busy did not pull us over, and a
 * synchronous answer would drag its caller here and leave its own CPU idle.
 */
struct pace {
	int cpu;
	pid_t caller;
	bool synchronous;
};

/* Call the first before answering @caller, and the second before waiting for the next call. */
void notify_pace(struct pace *pace, int listener, pid_t caller);
void notify_pace_rest(struct pace *pace, int listener);
