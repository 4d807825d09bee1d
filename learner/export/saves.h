/*
 * Letting git and the agent save harmless settings, though the files are mounted read-only. We
 * review the new content as `run` would, and write it from outside.
 */
#pragma once

#include <sys/stat.h>

#include "learner/export/mount_list.h"

/* Borrows both. */
struct saves *saves_new(const struct export_model *model, const struct mount_list *mounts);
void saves_free(struct saves *saves);
typedef struct saves Saves;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Saves, saves_free)

/* The settings file that the sandbox shows as @seen, or NULL. */
const struct saved *saves_find(const struct saves *saves, const struct stat *seen);

/* Fails with -EACCES, and says why, unless the change is harmless. @mode can only take rights from
 * others. */
int saves_write(const struct saves *saves, const struct saved *saved, GBytes *after, mode_t mode);
int saves_chmod(const struct saved *saved, mode_t mode);
