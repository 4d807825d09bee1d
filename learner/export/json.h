/* Writing the formats that are JSON. */
#pragma once

#include "agenttrace/common/json.h"
#include "learner/export/export_model.h"

/* Appends @value as indented ASCII, and releases it. */
void json_append(GString *out, json_t *value);
