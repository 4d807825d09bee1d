/*
 * Nothing can be mounted on a path that is absent, or on a symlink. So what a denial matches there
 * is noted at the start, and looked at again when the command has ended.
 */
#pragma once

#include "learner/export/mount_list.h"

/* Borrows both. */
struct uncovered *uncovered_note(const struct export_model *model, const struct mount_list *mounts);
/* Puts symlinks back, names or sets aside what has appeared, and frees. */
void uncovered_check(struct uncovered *uncovered);
