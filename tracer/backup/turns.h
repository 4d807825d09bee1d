/*
 * Threads take turns to begin edits, so that the edits' numbers have the order of the calls. Nobody
 * waits long for a thread that copies a large file, or is stuck in a file system.
 */
#pragma once

#include "agenttrace/common/util.h"

struct turns {
	GMutex lock;
	GCond has_ended;
	uint64_t current;
	int64_t deadline; /* of that one; 0 if it has ended */
};

uint64_t turns_take(struct turns *turns);
void turns_end(struct turns *turns, uint64_t turn);
