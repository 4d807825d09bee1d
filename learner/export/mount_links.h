/*
 * The symlinks that a launcher with an empty root must recreate. Rules match resolved paths, so a
 * profile need not mention /lib or /etc/alternatives/cc, and no program starts without them. A link
 * grants nothing: its target is there only if a rule shows it.
 */
#pragma once

#include "learner/export/mount_list.h"

/* Call it when all that is shown is known. @mounts->symlinks has the paths that rules matched. */
void mount_links_add(struct mount_list *mounts, const struct policy *policy);
