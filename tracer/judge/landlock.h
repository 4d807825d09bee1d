/*
 * The Landlock ruleset under the command. It holds reading and running in the trees that the
 * profile wholly allows, and writing to a few harmless devices. It grants no other change and no
 * network, so those always go through the broker, one at a time, and cannot race each other.
 */
#pragma once

#include "agenttrace/policy/policy.h"
#include "tracer/tracee/walk.h"

enum {
	ABI_TRUNCATE = 3,
	ABI_TCP = 4,
	ABI_SCOPES = 6,
	ABI_UNIX_SOCKETS = 9,
	ABI_UDP = 10,
};

struct landlock {
	int ruleset;
	int abi;
	/*
	 * Exec needs the right to read, so Landlock can have to grant more of that than the
	 * profile.
	 */
	bool broker_all_opens;

	/* private */
	GPtrArray *anchors;
	struct glob_index *index;
};

/* The version of the kernel's Landlock, or -errno; and whether that will do. */
int landlock_version(void);
int landlock_check_version(int abi, struct error *err);

int landlock_build(const struct policy *policy, struct landlock **ret, struct error *err);

/* Whether the kernel will let the command itself read, write or run @place. */
bool landlock_holds(const struct landlock *landlock, enum rule_kind access,
		    const struct resolved_path *place);
