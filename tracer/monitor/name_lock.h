/*
 * Under `run`, each call that makes, removes or moves a name holds its paths from before it is
 * judged until it is done, so that the broker acts on what the judge saw. docs/ARCHITECTURE.md has
 * the argument, under "The name lock".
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
 * again. With @holds_all it covers every name.
 */
bool name_lock_cover(struct name_lock *lock, struct name_hold *hold, uint64_t ticket,
		     const struct call *call, bool holds_all);

void name_hold_release(struct name_hold *hold);
