/* What matching and indexing share. */
#pragma once

#include "agenttrace/common/util.h"

static inline bool at_name_end(const char *at)
{
	return !*at || *at == '/';
}

/* Patterns and paths are read name by name, with the cursor on the slash before a name. */
static inline const char *next_name(const char *at)
{
	return strchrnul(at + 1, '/');
}

static inline const char *first_name(const char *path)
{
	return streq(path, "/") ? "" : path;
}

/* Like glob_match(), for what is left of both. */
bool glob_match_names(const char *glob, const char *path);
