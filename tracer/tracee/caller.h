/* The thread that made a call, and waits for our answer. */
#pragma once

#include "tracer/transport/notify.h"

struct caller {
	int listener;
	uint64_t id; /* of the notification */
	pid_t tid;
	pid_t pid;
	size_t word_size; /* 4 in a 32-bit program */

	int64_t process_id;
	struct process *process; /* NULL if it has gone, or we ran out of descriptors */
	struct program *program; /* NULL before the command's first exec */
	struct tasks *tasks;
	struct mount_ns *mount_ns;
};

/* Thread ids are reused: only a call that is still pending proves whose memory we have read. */
static inline bool caller_is_waiting(const struct caller *caller)
{
	return notify_is_pending(caller->listener, caller->id);
}
