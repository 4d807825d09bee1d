/*
 * A file with several names may have one outside the profile, as pnpm's packages do in its store,
 * or one that is guarded. A change to it must not reach that, so the broker first gives the
 * session's name a copy of its own.
 */
#pragma once

#include "tracer/monitor/session.h"

struct sharing *sharing_new(void);
/*
 * Sets call->is_shared, if it changes such a file. If that takes a search, it sets
 * call->counted_names, and searches only if @names_are_still.
 */
void sharing_examine(const struct session *session, struct call *call, bool names_are_still);
