/* Which directory $PROJECT stands for. No earlier session may be able to influence that. */
#pragma once

#include "agenttrace/common/dirs.h"

/* Finds @ret from the environment and the current directory. @project is --project, or NULL. */
int dirs_find(const char *project, struct dirs *ret, struct error *err);

/* The nearest work tree strictly above @path, or NULL. The home directory does not count as one. */
char *dirs_in_work_tree(const char *home, const char *path);
/* The same, but @directory itself counts too. */
char *dirs_work_tree_of(const char *home, const char *directory);

/*
 * The program @name on PATH, to g_free(); or NULL. For what we run unconfined: it passes over the
 * directories of projects, such as node_modules/.bin, where a session may have planted one.
 */
char *dirs_find_program(const struct dirs *dirs, const char *name);
