/* What becomes of the guards in an export, where a path is either shown or hidden. */
#pragma once

#include "agenttrace/policy/decide.h"

/* Whether a launcher must deny what @guard denies: no rule has lifted it, wholly or in part. */
bool export_guard_holds(const struct policy *policy, const struct binding *guard);
/* Whether a launcher must hide what @guard only masks. */
bool export_guard_hides(const struct policy *policy, const struct binding *guard);
