#pragma once

#include <linux/filter.h>

#include "agenttrace/common/error.h"
#include "agenttrace/tracer/mode.h"

/* Compiles the system call table for @mode. Release ret->filter with g_free(). */
int filter_build(enum trace_mode mode, struct sock_fprog *ret);
/* Signals to the pids from @first to below @end are no longer trapped. Safe between fork and exec.
 */
void filter_pass_signals(struct sock_fprog *filter, pid_t first, pid_t end);
/*
 * Binds the calling thread. Returns the listener, or -1 with errno set. Safe between fork and exec.
 */
long filter_load(const struct sock_fprog *filter);
/* Says why loading failed with @code, and returns that. */
int filter_explain(int code, struct error *err);
