/*
 * Letting git and the agent save harmless settings. They save by renaming a draft over the file,
 * which a mount forbids. But they follow a symlink first. So in the sandbox a symlink is mounted
 * over each such file, and leads to a copy. When the command has ended the copy is reviewed as
 * under `run`, and only then takes the file's place.
 */
#pragma once

#include "learner/export/mount_list.h"

/*
 * Copies the files that @mounts has read-only into the new directory @outside, which the caller
 * must mount at @inside. Returns NULL if there are none. Borrows @model.
 */
struct saves *saves_new(const struct export_model *model, const struct mount_list *mounts,
			const char *outside, const char *inside);
/* Mounts the symlinks in the sandbox of @pid. -ENOENT means that it is not laid out yet. */
int saves_link(const struct saves *saves, pid_t pid);
/* Saves the harmless changes, says which were not, and frees. Accepts NULL. */
void saves_finish(struct saves *saves);
