/* Callers whose root or mounts differ from ours, and what we call the files that they reach. */
#pragma once

#include <sys/stat.h>

#include "agenttrace/common/util.h"

struct views;

struct views *views_new(void); /* NULL with errno set on failure */

/* Until this is called, every caller is known to share our view, and is not asked. */
void views_may_differ(struct views *views);
bool views_can_differ(const struct views *views);

int views_root(const struct views *views);
/* Sets *@ret to the caller's root if it is not ours, and else to -1. */
int views_open_root(const struct views *views, pid_t tid, int *ret);

/*
 * Rewrites @path, as the caller's namespace has it, to ours. @dir is the last folder reached, and
 * @name what the path adds to it, or NULL if that is unknown. Returns false if we have no name for
 * it.
 */
bool views_translate(struct views *views, pid_t tid, int dir, GString *path, const char *name);

/* Whether @path leads us to the file @st, through no link. */
bool views_path_is(const char *path, const struct stat *st);
