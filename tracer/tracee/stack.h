/* Copying the stack of a thread that waits for our answer. The recorder unwinds the copy. */
#pragma once

#include "tracer/tracee/caller.h"

/*
 * A waiting thread is not stopped, and cannot be until it has an answer. So its call is answered
 * with "start again", which takes effect once its registers, stack and mapped files have gone into
 * @conversation and the other side has closed that. Returns whether the call was answered so; if
 * not, it still waits.
 */
bool stack_send(const struct caller *caller, int conversation);
