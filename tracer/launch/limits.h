/*
 * Holding a session to its limits. The command gets a cgroup of its own, below one that is
 * delegated to the user. Our own processes stay outside, so a limit never ends the record.
 */
#pragma once

#include "agenttrace/schema/profile.h"

struct limited {
	int cgroup; /* the command's; -1 if it has none */
	int parent;
	char *name;
};

#define NOT_LIMITED ((struct limited){ -1, -1 })

/*
 * Makes an empty cgroup with these @limits, of which any may be NULL. This process may be moved, so
 * call it before any fork. On failure the hint is the machine's cure.
 */
int limited_open(const struct rule *const limits[RESOURCE_COUNT], const struct dirs *dirs,
		 struct limited *ret, struct error *err);
/* Removes it, once its processes have ended. */
void limited_close(struct limited *limited);
