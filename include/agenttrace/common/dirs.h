/* The directories that profiles speak of, and our own. */
#pragma once

#include "agenttrace/common/error.h"

/* What the profile's own sessions make in /tmp and /dev/shm, and nothing that others put there. */
#define SCRATCH_GLOB "$SCRATCH/**"
extern const char *const scratch_directories[2];

/* All free of symlinks. */
struct dirs {
	char *home;
	char *project; /* NULL when the starting directory is too wide to be one */
	char *state;   /* holds the records */
	char *config;  /* holds the profiles */
};

void dirs_clear(struct dirs *dirs);
#define AUTO_DIRS __attribute__((cleanup(dirs_clear)))

/* Our directories as the environment spells them, links included. None needs to exist. */
char *dirs_state_directory(void);
char *dirs_config_directory(void);
char *dirs_cache_directory(void);

/* Where cgroup v2 is mounted, to g_strfreev(). */
char **dirs_cgroup_mounts(void);

/* Whether @path is one of the directories that all programs share for temporary files. */
bool dirs_is_temporary_root(const char *path);

/* The entry of /tmp or /dev/shm that @path is or lies in, to g_free(); or NULL. */
char *dirs_scratch_entry(const char *path);
/* Whether @path is itself such an entry. */
bool dirs_is_scratch_entry(const char *path);
/* Whether @path has such an entry, and is no part of a project or a home directory there. */
bool dirs_is_temporary(const struct dirs *dirs, const char *path);

/*
 * Replaces a leading ~ or $PROJECT in @glob, and $SCRATCH by the first of its directories. Returns
 * NULL if there is no project to put in.
 */
char *dirs_expand(const struct dirs *dirs, const char *glob);
/* The reverse, for a path or a pattern. */
char *dirs_abbreviate_glob(const struct dirs *dirs, const char *glob);
char *dirs_abbreviate(const struct dirs *dirs, const char *path);
