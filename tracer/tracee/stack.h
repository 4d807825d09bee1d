/* The native stack of a thread that waits for our answer. */
#pragma once

#include "agenttrace/schema/event.h"

struct stack {
	GArray *frames;	     /* struct frame, innermost first */
	const char *problem; /* why there are none, or NULL */
	GStringChunk *strings;
};

/*
 * A waiting thread is not stopped, and cannot be until it has an answer. So the call @id is
 * answered with "start again", which takes effect only after we have unwound. Returns whether that
 * happened; if not, the call still waits. Either way *@ret is to be released.
 */
bool stack_take(int listener, uint64_t id, pid_t tid, struct stack **ret);
void stack_free(struct stack *stack);
