/* What podman and systemd share: each takes a root directory, and a list of binds into it. */
#pragma once

#include "learner/export/launch.h"

struct rooted {
	const char *name;
	const char *unfit;    /* a regular expression for the paths that it would misread */
	const char *own_file; /* that it always mounts, and so needs a place for; may be NULL */
	void (*bind)(struct launch_plan *plan, const char *source, const char *target,
		     bool is_writable);
};

/* Builds the root in the plan's scratch directory, and adds the binds. Returns its path, or NULL.
 */
char *root_build(struct launch_plan *plan, const struct rooted *rooted, struct error *err);

/* Adds "@option=NAME" for each variable that the command gets as it is, and NAME=VALUE for the
 * rest. */
void root_add_variables(struct launch_plan *plan, const char *option);

/*
 * Both launchers go on without a limit that they cannot set, and systemd without a private network.
 * Sets *@ret to the words that go before the command, check those from inside, and stop if one is
 * missing. It may be an empty list.
 */
int root_checks(const struct launch_plan *plan, bool checks_network, char ***ret,
		struct error *err);
