/* How far back undo has gone. It is noted beside the record, in a link's target. */
#pragma once

#include "forensics/changes/change.h"

/* The lowest step, or 0. A whole undo counts as one from step 1. */
int undone_read(int files);
/* Notes an undo of @changes, unless it was only of some paths. */
void undone_note(const struct changes *changes);
