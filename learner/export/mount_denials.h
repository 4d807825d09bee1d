/* Denials and guards as mounts: what they match is hidden, or made read-only. */
#pragma once

#include "learner/export/mount_list.h"

/* Call it when all that is shown is known. Fails if no launcher could take the result. */
int mount_denials_add(struct mount_list *mounts, const struct export_model *model,
		      struct error *err);
/* Call it last. A mount point cannot be renamed, so this keeps the way to each denied path in
 * place. */
void mount_denials_pin(struct mount_list *mounts, const struct dirs *dirs);

/* Whether @denial is a guard, and a rule has named its match @path. */
bool denial_is_lifted(const struct policy *policy, const struct grant *denial, const char *path);
/* Outermost first, and without the root. */
void each_directory_above(const char *path, bool (*enter)(const char *directory, void *data),
			  void *data);
/* As glob_walk() on @denial's stem, but @enter also sees each directory above its base. */
void denial_walk(const struct grant *denial, void (*visit)(const char *path, void *data),
		 bool (*enter)(const char *directory, void *data), void *data);
