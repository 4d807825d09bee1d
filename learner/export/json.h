/* Writing the formats that are JSON. */
#pragma once

#include "learner/export/plan.h"
#include "forensics/render.h"

/* Appends @value as indented ASCII, and releases it. */
void json_append(GString *out, json_t *value);
