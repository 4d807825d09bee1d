/* A line on stderr for work that takes a while. It shows only on a terminal, and only then. */
#pragma once

#include "agenttrace/common/util.h"

/* Cheap enough to call for every item. */
void progress_show(const char *doing, int64_t done, int64_t total);
void progress_end(void);
