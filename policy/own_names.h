/* The names that agents give to this project's part of their state. */
#pragma once

#include "agenttrace/common/dirs.h"

/*
 * Adds a pattern for each such name to @found. @how and @glob are from a "find-own" line. With
 * "dashes" or "sha1", the % in @glob becomes the project's path, spelled in that way.
 * With "marked", @glob matches files, and the directory of each that holds that path counts.
 */
void own_names_find(const struct dirs *dirs, const char *how, const char *glob, GPtrArray *found);
