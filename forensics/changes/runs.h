/* From a path's single edits to what happened to it. */
#pragma once

#include "forensics/changes/change.h"

/* Sets all that follows from its runs, while each is still one edit. */
void runs_sum_up(const struct changes *changes, struct change *change);
/* Joins those that have nobody else's work between them. */
void runs_join(const struct changes *changes, struct change *change);
