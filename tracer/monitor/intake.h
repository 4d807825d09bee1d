/*
 * Looking at what a call would bring under the guards, before it is judged: new content for a
 * guarded file; all in a directory that moves, or becomes a git folder; and the throwaway files
 * that it points to. This changes nothing. docs/git.md says what holds as a result.
 */
#pragma once

#include "tracer/monitor/session.h"

/* Sets the call's parts, from which the name lock knows what to hold. */
void intake_prepare(const struct session *session, struct call *call);
/* Under that hold, sets call->save and call->intake. */
void intake_examine(const struct session *session, struct call *call);
