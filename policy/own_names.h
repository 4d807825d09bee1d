/* The names that agents give to this project's part of their state. */
#pragma once

#include "agenttrace/common/dirs.h"

/* Adds the patterns of those in the directories that @glob matches to @found. @how is as in a pack.
 */
void own_names_find(const struct dirs *dirs, const char *how, const char *glob, GPtrArray *found);
