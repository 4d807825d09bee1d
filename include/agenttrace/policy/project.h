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
 * For programs that we run unconfined: the entries of PATH, but for those in projects and temporary
 * directories, where a session may have planted one. Release them with g_strfreev().
 */
char **dirs_trusted_path(const struct dirs *dirs);
/* The program @name in those, to g_free(); or NULL. */
char *dirs_find_program(const struct dirs *dirs, const char *name);
