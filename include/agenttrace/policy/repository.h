/*
 * The git folder of a project that is a linked worktree or a submodule, and so has it elsewhere. A
 * session can have written the .git file that points there. So that counts only if the folder
 * points back, which takes the right to write in it.
 */
#pragma once

#include "agenttrace/common/dirs.h"

struct repository {
	char *own;    /* with this work tree's HEAD and index */
	char *common; /* with the objects, refs and configuration */
};

/* Both are NULL if the project has no such folder. */
struct repository repository_find(const struct dirs *dirs);
/* The same, or else the project's .git. */
struct repository repository_of(const struct dirs *dirs);
void repository_clear(struct repository *repository);
#define AUTO_REPOSITORY __attribute__((cleanup(repository_clear)))

/* The work tree that the project is a linked worktree of, to g_free(); or NULL. */
char *repository_main_checkout(const struct dirs *dirs);
/* The last value of @key in the configuration of the git folder @folder, to g_free(); or NULL. */
char *repository_setting(const char *folder, const char *key);
/* What core.worktree names in the git folder @folder, to g_free(); or NULL. */
char *repository_work_tree(const char *folder);
/* Calls @visit with the git folder of each submodule of @folder, at any depth. */
void repository_each_submodule(const char *folder, void (*visit)(const char *folder, void *data),
			       void *data);
