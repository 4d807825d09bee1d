/* Callers whose root or mounts differ from ours, and what we call the files that they reach. */
#pragma once

#include <sys/stat.h>

#include "agenttrace/common/util.h"

struct mount_ns;

struct mount_ns *mount_ns_new(void); /* NULL with errno set on failure */

/* Until this is called, every caller is known to share our view, and is not asked. */
void mount_ns_may_differ(struct mount_ns *mount_ns);
bool mount_ns_can_differ(const struct mount_ns *mount_ns);

int mount_ns_root(const struct mount_ns *mount_ns);
/* Sets *@ret to the caller's root if it is not ours, and else to -1. */
int mount_ns_open_root(const struct mount_ns *mount_ns, pid_t tid, int *ret);

/*
 * Rewrites @path, as the caller's namespace has it, to ours. @dir is the last directory reached,
 * and @name what the path adds to it, or NULL if that is unknown. Returns false if we have no name
 * for it.
 */
bool mount_ns_translate(struct mount_ns *mount_ns, pid_t tid, int dir, GString *path,
			const char *name);

/* Whether @path leads us to the file @st, through no link. */
bool path_leads_to(const char *path, const struct stat *st);
