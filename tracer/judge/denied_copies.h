/*
 * The contents of the programs that `deny exec` names, so that a copy is refused like the original.
 */
#pragma once

#include "agenttrace/policy/policy.h"
#include "tracer/tracee/resolved_path.h"

/* Returns NULL if there are none. The others accept that. */
struct denied_copies *denied_copies_new(const struct policy *policy);
void denied_copies_free(struct denied_copies *copies);
/* The path of the denied program that has the same bytes as @place, or NULL. */
const char *denied_copies_find(struct denied_copies *copies, const struct resolved_path *place);
