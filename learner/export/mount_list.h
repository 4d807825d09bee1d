/*
 * The export model applied to the files that exist now, for the formats that are fixed lists of
 * paths.
 */
#pragma once

#include "learner/export/export_model.h"

/*
 * Sorted lists of paths. No path has a symlink among its directories, and only those in @symlinks
 * are symlinks themselves.
 */
struct mount_list {
	GPtrArray *readable; /* none lies in another, or in a writable one */
	GPtrArray *writable;
	GPtrArray *directories; /* to exist, without their content */
	GPtrArray *symlinks;	/* outside all that is shown */
	GPtrArray *pinned;	/* writable directories above a denied path; not to be renamed */
	GPtrArray *frozen;	/* read-only, in a writable one */
	GPtrArray *hidden;	/* in one that is shown; only agenttrace's own may be absent */
};

struct mount_list *mount_list_new(const struct export_model *model);
void mount_list_free(struct mount_list *mounts);
typedef struct mount_list MountList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountList, mount_list_free)

/* Whether @path is or lies in something readable or writable. */
bool mount_list_shows(const struct mount_list *mounts, const char *path);

/* Fails with -EINVAL if a path is not printable text, or matches the regular expression @unfit. */
int mount_list_check(const struct mount_list *mounts, const char *unfit, struct error *err);
int mount_list_check_path(const char *path, const char *unfit, struct error *err);
