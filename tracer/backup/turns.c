#include "tracer/backup/turns.h"

enum {
	LONGEST_TURN_MICROSECONDS = 600000,
};

uint64_t turns_take(struct turns *turns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turns->lock);

	while (g_get_monotonic_time() < turns->deadline)
		g_cond_wait_until(&turns->has_ended, &turns->lock, turns->deadline);
	turns->deadline = g_get_monotonic_time() + LONGEST_TURN_MICROSECONDS;
	return ++turns->current;
}

void turns_end(struct turns *turns, uint64_t turn)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turns->lock);

	if (turn == turns->current)
		turns->deadline = 0;
	g_cond_signal(&turns->has_ended);
}
