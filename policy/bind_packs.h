/* Binding what the packs say to one launch. */
#pragma once

#include "agenttrace/policy/places.h"
#include "agenttrace/policy/policy.h"

/* The guards of all packs, which hold whatever the profile uses. */
void policy_bind_guards(struct policy *policy, struct places *places);
/* The allowing rules of one pack, without those of the packs that it uses. */
void policy_bind_pack(struct policy *policy, struct places *places, const struct pack *pack);
/* The guards for other projects, within the trees that the profile's own lines allow. */
void policy_guard_other_projects(struct policy *policy);

/* Adds the rules by which the used packs' programs save their settings. Follows symlinks itself. */
void policy_bind_saves(struct policy *policy, struct places *places);

/*
 * Adds the packs' rules to write the git folder of a linked worktree, if the project itself may be
 * written. So call it after policy_bind_pack(), which leaves those out, for all packs.
 * With @is_portable it adds their "export-write" lines in their place.
 */
void policy_bind_repository(struct policy *policy, struct places *places, bool is_portable);
/* Guards the files that "saves" lines name, whichever packs the profile uses. */
void policy_guard_saved(struct policy *policy, struct places *places);
/* Guards what "frozen" lines name. */
void policy_bind_frozen(struct policy *policy, struct places *places);
