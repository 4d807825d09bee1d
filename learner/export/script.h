/* The part that all exported scripts share: the rules as calls to the functions of script.sh. */
#pragma once

#include "learner/export/export_model.h"

/* Appends all but the launcher's own part. */
void script_begin(GString *out, const struct export_model *model, const char *launcher);
/* Appends an embedded shell file, less its first paragraph, which is for readers of our source. */
void script_append_part(GString *out, const char *part);
