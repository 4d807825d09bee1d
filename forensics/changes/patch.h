/* The pieces of a patch in git's format. */
#pragma once

#include "forensics/changes/comparer.h"

/* @prefix and @path as one name, in C's quotes if it needs them. */
char *patch_name(const char *prefix, const char *path);
/* Appends the hunks between two texts. NULL stands for a file that is not there. */
int patch_append_hunks(GString *out, struct comparer *comparer, GBytes *before, GBytes *after,
		       struct error *err);
/* The name of @content among git's objects, to g_free(); all zeros for NULL. */
char *patch_blob_id(GBytes *content);
/* Appends the index line and both directions of a binary patch. */
void patch_append_binary(GString *out, GBytes *before, GBytes *after);
