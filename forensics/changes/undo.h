/* What an interrupted undo leaves behind, for the next one to pick up. */
#pragma once

#include "forensics/changes/changes.h"

/* How the names of its working files in the project start. */
#define UNDO_TEMPORARY ".agenttrace-undo"

bool undo_was_interrupted(const struct changes *changes);
/* Whether the original itself is waiting in the project's top directory, on its way back. */
bool undo_has_stashed(const struct changes *changes, const struct change *change);
