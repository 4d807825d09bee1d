/* Which symlinks a profile's rules follow. */
#pragma once

#include "agenttrace/policy/policy.h"

/* Adds a binding for wherever the symlinks in each binding so far may lead. */
void policy_bind_symlinks(struct policy *policy, guint first_binding);
