/*
 * A file with several names may have one outside the profile, as pnpm's packages do in its store. A
 * change to it must not reach that, so the broker first gives the session's name a copy of its own.
 */
#pragma once

#include "tracer/monitor/session.h"

/* Sets call->is_shared, if it changes such a file. */
void sharing_examine(const struct session *session, struct call *call);
