#pragma once

#include <linux/filter.h>

#include "agenttrace/tracer.h"

/* Compiles the system call table for @mode. Release ret->filter with g_free(). */
int filter_build(enum trace_mode mode, struct sock_fprog *ret);
