/* Long lists of paths, made to fit by folding directories. */
#pragma once

#include "agenttrace/common/util.h"

struct listed {
	const char *path;
	int64_t amount;	  /* of files, or of calls */
	const void *data; /* the caller's */
};

/* @data is that of the first path that a line stands for. A folded directory ends in two stars. */
typedef void line_visitor(const char *path, int64_t amount, const void *data, void *context);

/*
 * Sorts @list, of struct listed, and visits it in @most lines with as little folding as will do. No
 * path is left out, so there are more lines if @root itself has more names in it.
 */
void paths_fold(GArray *list, const char *root, guint most, line_visitor *visit, void *context);

/* The length of the part of @path that names installed software or the kernel, or 0. */
size_t paths_system_tree(const char *path);
