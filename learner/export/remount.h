/*
 * The kernel takes a mount away when its file is replaced from outside the sandbox, as `git config`
 * and most editors do. So a launch watches for that, and mounts the new file as the old one was.
 */
#pragma once

#include "learner/export/mount_list.h"

/* Borrows @mounts. Returns NULL, with @err set, if it cannot watch. */
struct remounter *remounter_new(const struct mount_list *mounts, struct error *err);
void remounter_free(struct remounter *remounter);
typedef struct remounter Remounter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remounter, remounter_free)

/* Can be read when something has changed in a watched directory. */
int remounter_descriptor(const struct remounter *remounter);
/* Reads that. Returns whether a path needs a new mount. */
bool remounter_has_work(struct remounter *remounter);
/* Makes those mounts in the sandbox of the process @inside. Fails if a path stays unprotected. */
int remounter_work(struct remounter *remounter, pid_t inside, struct error *err);
