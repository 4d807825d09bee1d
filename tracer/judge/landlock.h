/*
 * What the Landlock ruleset under the command lets the kernel do without us: reading and running in
 * the trees that the profile wholly allows, and writing to a few harmless devices. It grants no
 * other change and no network. launch/ruleset.c builds it.
 */
#pragma once

#include "agenttrace/common/landlock_abi.h"
#include "tracer/tracee/resolved_path.h"
#include "tracer/transport/messages.h"

struct landlock {
	int abi;
	/*
	 * Running a file takes the right to read it, and Landlock knows no exceptions within a
	 * tree. So for an exec rule it may have to grant more reading than the profile does. Then
	 * no open can be continued.
	 */
	bool broker_all_opens;
	GPtrArray *rules; /* struct landlock_rule */

	/* private */
	GPtrArray *globs;
	struct glob_index *index;
};

struct landlock *landlock_new(int abi);
void landlock_free(struct landlock *landlock); /* Accepts NULL. */
/* Notes a copy of @rule. */
void landlock_note(struct landlock *landlock, const struct landlock_rule *rule);

/* Whether the kernel will let the command itself read, write or run @place. */
bool landlock_holds(const struct landlock *landlock, enum rule_kind access,
		    const struct resolved_path *place);
