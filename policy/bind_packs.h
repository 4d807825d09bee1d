/* Binding what the packs allow to one launch. */
#pragma once

#include "agenttrace/policy/places.h"
#include "agenttrace/policy/policy.h"

/* The allowing rules of one pack, without those of the packs that it uses. */
void policy_bind_pack(struct policy *policy, struct places *places, const struct pack *pack);
/* Adds the rules by which the used packs' programs save their settings. Follows symlinks itself. */
void policy_bind_saves(struct policy *policy, struct places *places);

/*
 * Adds the packs' rules to write the git folder of a linked worktree, if the project itself may be
 * written. So call it after policy_bind_pack(), which leaves those out, for all packs. With
 * @for_mounts it adds their "export-write" lines in their place.
 */
void policy_bind_repository(struct policy *policy, struct places *places, bool for_mounts);

/* The steps by which one line becomes bindings. */

struct rule rule_of_fact(const struct fact *fact, enum rule_kind kind);
/* Adds @rule for the absolute pattern @glob. */
void policy_bind_at(struct policy *policy, struct rule rule, const char *glob);
/* The same for each value of the variable that @pattern starts with. */
void policy_bind_everywhere(struct policy *policy, struct places *places, struct rule rule,
			    const char *pattern);
/* A variable can hold anything: GOPATH=~ is common. That must not open the home directory. */
bool value_is_too_wide(const struct policy *policy, const char *pattern, const char *glob);
