/*
 * git writes some guarded files in place, and so do installers of hooks. At the open their bytes
 * are not known. So the program gets a memfd as a stand-in. Once that is closed, a call of
 * ACT_CLOSED takes the usual path, and puts the bytes in place if they are harmless.
 */
#pragma once

#include "tracer/broker/job.h"

/* Takes a call all the way, and returns whether it was allowed. */
typedef bool call_dispatcher(const void *data, const struct call *call);

struct staging *staging_new(call_dispatcher *dispatch, const void *data);
/* Waits until each stand-in that has been closed is dealt with, so that the next call sees its
 * effect. */
void staging_catch_up(struct staging *staging); /* Accepts NULL. */
