/*
 * What a launch does to the user's own files, because only what exists can be mounted. It makes the
 * directories that rules name. A denied file that is absent, or is a symlink, cannot be covered at
 * all, so it is looked at again when the command has ended.
 */
#pragma once

#include "learner/export/mount_list.h"

/* Makes the directories. Call it before the mount list is made. Borrows @model. */
struct host_files *host_files_prepare(const struct export_model *model);
/* Notes what the denials match now, in the writable parts of @mounts, which it borrows. */
void host_files_watch(struct host_files *files, const struct mount_list *mounts);
/* Names or sets aside what has appeared, removes the directories that are still empty, and frees.
 */
void host_files_finish(struct host_files *files);
