/* A write through one name of a file changes it under all its others, which have no edit for that.
 */
#pragma once

#include "forensics/changes/change.h"

/* Adds runs for such writes, to each change that was a name of that file at the time. */
void hard_links_add_runs(struct changes *changes);
