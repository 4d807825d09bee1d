/*
 * Unwinding a stopped thread. libunwind parses the command's own files and trusts them, so it runs
 * in a child that can do nothing but read, and whose crash or endless loop costs only the stack.
 */
#pragma once

#include "agenttrace/common/util.h"

enum {
	MOST_FRAMES = 24,
};

struct unwound_frame {
	uint64_t address;
	uint64_t offset;    /* from the function's start */
	char function[256]; /* empty if it has no symbol */
};

/* The calling thread must be @tid's ptracer. Returns the number of frames, innermost first. */
size_t unwind_thread(pid_t tid, struct unwound_frame ret[MOST_FRAMES]);
