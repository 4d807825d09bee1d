/* Changing the mounts of a sandbox that is running. */
#pragma once

#include "agenttrace/common/util.h"

/*
 * Calls @work in a child that has entered the mount namespace of the process @pid. The user made
 * the sandbox's user namespace, and so has every capability there. Returns 0 or -errno, as @work
 * must.
 */
int inside_call(pid_t pid, int (*work)(const void *data), const void *data);
