#include "tracer/backup/flight.h"

enum {
	SLOTS = 4096,
};

/* A thread's id, and the lower half of its latest call's. Another thread may take its slot. */
static atomic_uint_least64_t latest[SLOTS];

struct flight flight_of(const struct call *call)
{
	return (struct flight){ call->caller.tid,
				call->caller.id,
				{ call->args[0], call->args[1] } };
}

void flight_note_call(const struct call *call)
{
	uint64_t tid = (uint64_t)call->caller.tid;

	atomic_store_explicit(&latest[tid % SLOTS], tid << 32 | (uint32_t)call->caller.id,
			      memory_order_relaxed);
}

enum call_state flight_state(const struct flight *flight)
{
	uint64_t slot = latest[(uint64_t)flight->tid % SLOTS];

	if (slot >> 32 == (uint64_t)flight->tid && (uint32_t)slot != (uint32_t)flight->id)
		return CALL_IS_OVER;
	return proc_call_state(flight->tid, flight->args);
}
