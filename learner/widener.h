/* What is known while one session is widened into rules. */
#pragma once

#include "agenttrace/policy/agents.h"
#include "agenttrace/policy/decide.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/sensitive.h"
#include "learner/sections.h"
#include "learner/usage.h"

struct widener {
	const struct dirs *dirs;
	const struct usage *usage;
	const struct policy *policy; /* the profile as it stands */
	GHashTable *pack_policies;   /* pack -> what it allows by itself */
	struct sensitive_set *sensitive;
	struct glob_index *known;
	GPtrArray *classes;
	GHashTable *facts; /* what we found out about directories, so as to look only once */
};

/* Borrows all three. */
struct widener *widener_new(const struct session_info *session, const struct usage *usage,
			    const struct policy *policy);
void widener_free(struct widener *widener);
typedef struct widener Widener;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Widener, widener_free)
