/* The mounts that make up a sandbox, as mount_plan.c has worked them out. */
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
	GPtrArray *masked;	/* files to be replaced by a copy without their secrets */
	GPtrArray *hidden;	/* in one that is shown; only agenttrace's own may be absent */
	GPtrArray *private;	/* to be replaced by an empty, writable directory */
	GHashTable *swapped;	/* a folder of the user's -> the private one that takes its place */
	GHashTable *copies;	/* a masked path -> GBytes */
};

struct mount_list *mount_list_new(void);
void mount_list_free(struct mount_list *mounts);
typedef struct mount_list MountList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountList, mount_list_free)

/* Whether @path is or lies in something readable or writable. */
bool mount_list_shows(const struct mount_list *mounts, const char *path);

/* Whether @path is or lies in one of @directories. */
bool any_holds(const GPtrArray *directories, const char *path);
bool is_free_of_symlinks(const char *path);

/* In the order in which a later one wins, if two are for the same path. */
enum mount_kind {
	MOUNT_DIRECTORY,
	MOUNT_SYMLINK,
	MOUNT_PRIVATE,
	MOUNT_WRITABLE,
	MOUNT_READ_ONLY,
	MOUNT_SWAPPED,
	MOUNT_MASKED,
	MOUNT_HIDDEN,
};

struct mount {
	const char *path;
	enum mount_kind kind;
	const char *source; /* of a bind; the path itself unless it is swapped */
};

static inline bool mount_is_writable(const struct mount *mount)
{
	return mount->kind == MOUNT_WRITABLE || mount->kind == MOUNT_SWAPPED ||
	       mount->kind == MOUNT_PRIVATE;
}

/* The struct mounts for a launcher that starts from an empty root: one for a path, parents first.
 */
GArray *mount_list_in_order(const struct mount_list *mounts);

/* Fails with -EINVAL if a path is not printable text, or matches the regular expression @unfit. */
int mount_list_check(const struct mount_list *mounts, const char *unfit, struct error *err);
int mount_list_check_path(const char *path, const char *unfit, struct error *err);
