/* Narrowing a session's changes to the paths that the user typed. */
#pragma once

#include "forensics/changes/change.h"

/* Sets selected and named. No path selects all. */
int operands_select(struct changes *changes, char *const *paths, struct error *err);
