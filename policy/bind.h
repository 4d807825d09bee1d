/* What bind.c and links.c share, as they build a policy. */
#pragma once

#include "agenttrace/policy/policy.h"

/* Makes @rule hold for the pattern @rest below the path @base. */
void policy_add_binding(struct policy *policy, const struct rule *rule, const char *base,
			const char *rest);
/* Keeps @path and the directories above it from being removed or replaced, for the sake of @rule.
 */
void policy_pin(struct policy *policy, const char *path, const struct rule *rule);

/* Adds a binding for wherever the links in each binding so far may lead. */
void policy_bind_symlinks(struct policy *policy);
