/* The programs that agenttrace starts beside a command, and where they are installed. */
#pragma once

#include "agenttrace/common/error.h"

#define HELPER_MONITOR "agenttrace-monitor"
#define HELPER_RELAY "agenttrace-relay"

/*
 * The paths at which @name is looked for, in order, up to the first that exists: beside the running
 * program, then in ../libexec/agenttrace. Release them with g_strfreev().
 */
char **helper_search_path(const char *name);
/* The one that exists, to g_free(); or NULL with @err set. */
char *helper_find(const char *name, struct error *err);

/*
 * Becomes the helper at @path, and hands it the descriptor @fd. Of @environment it gets only what
 * the loader and debugging need. Returns -errno if that fails.
 */
int helper_exec(const char *path, int fd, char **environment);
/* The other side of that. Returns the descriptor, or ends the process with a message. */
int helper_read_arguments(int argc, char **argv);
