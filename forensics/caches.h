/* The private caches of all profiles and projects, for `prune`. */
#pragma once

#include "agenttrace/common/util.h"

/* Their paths, which the array owns. */
GPtrArray *caches_list(void);
/* What it takes on the disk. */
uint64_t cache_size(const char *path);
/* A descriptor that holds its lock; or -errno, as when a session is using it. */
int cache_lock(const char *path);
int cache_delete(const char *path);
