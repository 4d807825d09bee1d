/*
 * The judge looks at a path, and the broker then acts on a directory's descriptor and a name. In
 * between, another call could move that directory, or swap what the name stands for: a file for a
 * directory with something denied in it, say. So under `run`, each call that makes, removes or
 * moves a name holds its paths from before it is judged until it is done.
 *
 * A hold keeps out only other changes to the same name, and moves or removals of directories above
 * it. Those in turn keep out every change below. So a slow change delays no unrelated call. Reads
 * take no hold: whatever the session can move to a name, it was allowed to read where it was.
 */
#pragma once

#include "tracer/decode/call.h"

struct name_hold {
	struct name_lock *lock; /* NULL while nothing is held */
	GList link;
	char *paths[2];
	bool is_tree;
};

/* With @ignores_case, names that differ only in case are one. */
struct name_lock *name_lock_new(bool ignores_case);

/* Take one before decoding a call. */
uint64_t name_lock_ticket(struct name_lock *lock);

/*
 * Makes @hold cover the names that @call changes, waiting if need be. Returns false if they may
 * have changed since @ticket, while @call was being decoded: then decode it again, and call this
 * again.
 */
bool name_lock_cover(struct name_lock *lock, struct name_hold *hold, uint64_t ticket,
		     const struct call *call);

void name_hold_release(struct name_hold *hold);
#define AUTO_NAME_HOLD __attribute__((cleanup(name_hold_release)))
