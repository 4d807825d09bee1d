/* Binding the guards of all packs to one launch. They hold whatever the profile uses. */
#pragma once

#include "agenttrace/policy/places.h"
#include "agenttrace/policy/policy.h"

void policy_bind_guards(struct policy *policy, struct places *places);
/* Those that only we can hold: of "saves", "divided" and "log" lines. */
void policy_guard_by_content(struct policy *policy, struct places *places);
/* What mounts can hold in their place: "frozen" lines, and "divided-by-name" ones. */
void policy_guard_by_name(struct policy *policy, struct places *places);
/* Those for other projects, within the trees that the profile's own lines allow. */
void policy_guard_other_projects(struct policy *policy);
/* For mounts, which cannot know a git folder by its content: those that the writable trees have
 * now. */
void policy_guard_repositories(struct policy *policy);
