/* The programs that agenttrace starts, and where they are installed. */
#pragma once

#include "agenttrace/common/error.h"

enum helper {
	HELPER_MONITOR,
	HELPER_RECORDER,
	HELPER_RELAY,
	HELPER_HISTORY,
	HELPER_COMPARE,
	HELPER_WEB,
	HELPER_COUNT,
};

/*
 * The paths at which @helper is looked for, in order, up to the first that exists: beside the
 * running program, then in ../libexec/agenttrace. Release them with g_strfreev().
 */
char **helper_search_path(enum helper helper);
/* The one that exists, to g_free(); or NULL with @err set. */
char *helper_find(enum helper helper, struct error *err);

/* Of @environment, only what the loader and debugging need. Release it with g_strfreev(). */
char **helper_bare_environment(char *const *environment);
/* Becomes the helper at @path, and hands it the descriptor @fd. Returns -errno if that fails. */
int helper_exec(const char *path, int fd, char *const *environment);
/*
 * Starts @helper with a bare environment, and one more @variable, as NAME=VALUE, unless that is
 * NULL. Returns a stream socket to it.
 */
int helper_start(enum helper helper, const char *variable, pid_t *ret_pid, struct error *err);
/* The other side of those. Returns the descriptor, or ends the process with a message. */
int helper_read_arguments(int argc, char **argv);
