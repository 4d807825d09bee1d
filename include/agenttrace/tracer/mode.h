#pragma once

#include <stdbool.h>

enum trace_mode {
	TRACE_RECORD,
	TRACE_LEARN_UNCONFINED,
	TRACE_LEARN, /* the guards hold, but not against a command that sets out to get past them */
	TRACE_RUN,
	TRACE_DRY_RUN,
};

static inline bool trace_mode_refuses(enum trace_mode mode)
{
	return mode == TRACE_LEARN || mode == TRACE_RUN;
}
