/* What is known while one session is widened into rules. */
#pragma once

#include "agenttrace/policy/agents.h"
#include "agenttrace/policy/sensitive.h"
#include "learner/knowledge.h"
#include "learner/usage.h"

struct widener {
	const struct dirs *dirs;
	const struct usage *usage;
	const struct agent *agent; /* NULL if the command is none that we know */
	struct sensitive_set *sensitive;
	struct glob_index *known;
	GPtrArray *known_globs;
	GHashTable *facts; /* what we found out about directories, so as to look only once */
};
