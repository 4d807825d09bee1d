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
void repository_clear(struct repository *repository);
#define AUTO_REPOSITORY __attribute__((cleanup(repository_clear)))
