/*
 * A call that we have let go on, and that may not have taken effect yet. Another thread's call on
 * the same name must wait for it, or their edits would be noted in the wrong order.
 */
#pragma once

#include "tracer/decode/call.h"
#include "tracer/tracee/proc.h"

struct flight {
	pid_t tid;
	uint64_t id;
	uint64_t args[2];
};

struct flight flight_of(const struct call *call);
/* Call it for every call: a thread's earlier ones are over by then. */
void flight_note_call(const struct call *call);
enum call_state flight_state(const struct flight *flight);
