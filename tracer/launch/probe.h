/* Finding out, before the command starts, whether the monitor will be able to reach into it. */
#pragma once

#include "agenttrace/common/error.h"

/*
 * Tries on @pid, a forked child that holds @fd, what the monitor will need. Fails if nothing can be
 * recorded. If only host names would be lost, sets @warning and succeeds.
 */
int probe_access(pid_t pid, int fd, struct error *warning, struct error *err);
