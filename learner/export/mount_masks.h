/*
 * Settings files that hold secrets. A script mounts a masked copy over each. A fixed list of paths
 * has nowhere to keep one, so there they are hidden.
 */
#pragma once

#include "learner/export/mount_list.h"

/* Call it when all that is shown is known. It adds to the masked paths and to the hidden ones. */
void mount_masks_add(struct mount_list *mounts, const struct export_model *model);
