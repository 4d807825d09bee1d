/*
 * A progress line on stderr. It shows only on a terminal, and only once the work has taken a while.
 */
#pragma once

#include "agenttrace/common/util.h"

/* Cheap enough to call for every item. */
void progress_show(const char *doing, int64_t done, int64_t total);
void progress_end(void);
