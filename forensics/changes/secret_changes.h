/* Which changes `diff` must not show. What a secret file held is secret wherever it went. */
#pragma once

#include "forensics/changes/change.h"

/* Sets is_secret, and fills changes->secrets. Call it while each edit is still a run of its own. */
void secret_changes_find(struct changes *changes);
bool content_is_secret(const struct changes *changes, struct version *version);
