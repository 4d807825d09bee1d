/* Files in a launch's scratch folder, which are mounted in the place of the user's. */
#pragma once

#include "learner/export/mount_list.h"

/* Writes the masked files and the packs' `export-copy` folders, and adds the latter to @mounts. */
int copies_make(const struct export_model *model, struct mount_list *mounts, const char *scratch,
		struct error *err);

/* The file that has the copy for the masked @path, to g_free(). */
char *copies_of_masked(const struct mount_list *mounts, const char *scratch, const char *path);
