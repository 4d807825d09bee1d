/*
 * git and the agents save their settings by renaming a draft over them. The recorder compares the
 * two, so that the monitor parses neither, and what it says becomes part of the decoded call.
 */
#pragma once

#include "tracer/monitor/session.h"

/* Sets call->save, if the call is such a rename. */
void review_save(const struct session *session, struct call *call);
