/* The files of a cgroup (version 2), each by its name in the open directory @cgroup. */
#pragma once

#include "agenttrace/schema/profile.h"

/* The file's text, to g_free(). It is empty if the file cannot be read. */
char *cgroup_read(int cgroup, const char *name);
/* Returns -errno on failure. */
int cgroup_write(int cgroup, const char *name, const char *text);

/* How often each limit has been hit. */
struct limit_hits {
	uint64_t count[RESOURCE_COUNT];
};

struct limit_hits cgroup_hits(int cgroup);
/* For the user and the agent: that @limit, such as "memory 8G", was hit, and what came of it. */
char *cgroup_describe_hit(enum resource resource, const char *limit);
