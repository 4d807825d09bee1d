#pragma once

enum trace_mode {
	TRACE_RECORD,
	TRACE_LEARN,
	TRACE_RUN,
	TRACE_DRY_RUN,
};
