/* The folders that profiles speak of, and our own. */
#pragma once

#include "agenttrace/common/error.h"

/* What the profile's own sessions make in /tmp and /dev/shm, and nothing that others put there. */
#define SCRATCH_GLOB "$SCRATCH/**"
extern const char *const scratch_folders[2];

/* All free of links. */
struct places {
	char *home;
	char *project; /* NULL when the starting folder is too wide to be one */
	char *state;   /* holds the records */
	char *config;  /* holds the profiles */
};

/* Finds them from the environment and the current folder. @project is --project, or NULL. */
int places_find(const char *project, struct places *ret, struct error *err);
void places_clear(struct places *places);
#define AUTO_PLACES __attribute__((cleanup(places_clear)))

/* Our folders as the environment spells them, links included. Neither needs to exist. */
char *places_state_folder(void);
char *places_config_folder(void);

/* Whether @path is one of the folders that all programs share for temporary files. */
bool places_is_temporary_root(const char *path);

/* The entry of /tmp or /dev/shm that @path is or lies in, to g_free(); or NULL. */
char *places_scratch_entry(const char *path);
/* Whether @path has such an entry, and is no part of a project or a home folder there. */
bool places_is_temporary(const struct places *places, const char *path);

/* The nearest work tree strictly above @path, or NULL. The home folder does not count as one. */
char *places_in_work_tree(const char *home, const char *path);

/*
 * Replaces a leading ~ or $PROJECT in @glob, and $SCRATCH by the first of its folders. Returns NULL
 * if there is no project to put in.
 */
char *places_expand(const struct places *places, const char *glob);
/* The reverse, for a path or a pattern. */
char *places_abbreviate_glob(const struct places *places, const char *glob);
char *places_abbreviate(const struct places *places, const char *path);
