/* Telling whether anything has changed. */
#pragma once

#include "forensics/changes/change.h"

/* Whether two versions of @change are the same, as far as any program could tell. */
bool versions_agree(const struct changes *changes, const struct change *change, struct version *a,
		    struct version *b);
/* Whether each run left it as it found it. */
bool change_is_void(const struct changes *changes, const struct change *change);
