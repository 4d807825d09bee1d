/* Only what exists can be mounted, so a launch makes the directories that its rules name. */
#pragma once

#include "learner/export/export_model.h"

/* Call it before the mount list is made. Borrows @model. */
struct placeholders *placeholders_make(const struct export_model *model);
/* Removes those that are still empty, or leaves that to the last launch that is running. Frees. */
void placeholders_remove(struct placeholders *placeholders);
