/* Finding a cgroup that the user may manage, or getting one from systemd. */
#pragma once

#include "agenttrace/common/dirs.h"

/* The child in which a delegated cgroup's own processes wait while sessions run. */
#define OTHERS_CGROUP "agenttrace-others"

#define HINT_DELEGATE                                                                               \
	"with systemd, install dbus-user-session and log in anew, by ssh or at a console, and not " \
	"with su. Without it, have root chown a cgroup to you, and start your shell in that"

/*
 * The path of such a cgroup, to g_free(). It has all of @controllers, and this process is in it or
 * below it. NULL with @err set if there is none.
 */
char *delegation_find(const char *const *controllers, const struct dirs *dirs, struct error *err);
