/*
 * Which paths of a project git ignores, by its .gitignore files and .git/info/exclude. This never
 * allows or refuses anything. Any thread may ask.
 */
#pragma once

#include "agenttrace/common/util.h"

enum {
	LARGEST_IGNORE_FILE = 1 << 16,
};

/* Returns the content of @path, which is from the project, or NULL. */
typedef GBytes *ignores_reader(const char *path, void *data);

struct ignores *ignores_new(ignores_reader *read, void *data);
void ignores_free(struct ignores *ignores);
/* Has the files read again. */
void ignores_forget(struct ignores *ignores);

/* The length of the start of @path that names what is ignored: a directory, or all of it. Or 0. */
size_t ignores_match(struct ignores *ignores, const char *path);
