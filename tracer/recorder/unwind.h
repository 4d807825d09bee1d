/*
 * Unwinding the copy of a stack. libdw parses the command's own files, so it runs in a child that
 * has only those and can open nothing. Its crash or endless loop costs only the stack.
 */
#pragma once

#include "tracer/transport/wire.h"

enum {
	MOST_FRAMES = 24,
};

struct stack {
	struct frame frames[MOST_FRAMES]; /* innermost first */
	size_t count;
	GStringChunk *strings;
};

/* Reads the modules and the stack from @conversation. Returns NULL if the monitor sent none. */
struct stack *unwind_conversation(struct wire_reader *conversation);
void stack_free(struct stack *stack);
