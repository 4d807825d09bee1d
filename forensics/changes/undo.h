/* What planning an undo, describing it and carrying it out know of each other. */
#pragma once

#include "agenttrace/forensics/changes.h"
#include "forensics/changes/change.h"

/* The start of the names of undo's working files in the project. */
#define UNDO_TEMPORARY ".agenttrace-undo"

bool undo_was_interrupted(const struct changes *changes);
/*
 * A file with no copy is restored by two renames, by way of a working name in the project's top
 * directory. Returns whether an interrupted undo left it there.
 */
bool undo_has_stashed(const struct changes *changes, const struct change *change);
/* Whether it is a file that has the right content already. */
bool undo_keeps_content(const struct changes *changes, const struct change *change);
/* Adds a line to @steps for each thing that the plan does. */
void undo_describe(const struct changes *changes, GPtrArray *steps);
