/*
 * What git's configuration names for one project, read without running git. It is for guards alone:
 * no rule may allow something because a project's settings name it.
 */
#pragma once

#include "agenttrace/common/dirs.h"

enum git_named {
	GIT_NAMED_HOOKS,	  /* core.hooksPath */
	GIT_NAMED_RELATIVE_HOOKS, /* the same in any directory, which may be a worktree */
	GIT_NAMED_AT_STATUS,	  /* included files, and the scripts that `git status` runs */
	GIT_NAMED_SCRIPTS,	  /* those that other commands run */
	GIT_NAMED_SUBMODULES,	  /* their work trees */
	GIT_NAMED_COUNT,
};

/* What packs call these. */
extern const char *const git_named_variables[GIT_NAMED_COUNT + 1];

/* Adds absolute patterns to @found. @global has the patterns of the user's own configuration. */
void git_settings_read(const struct dirs *dirs, const GPtrArray *global,
		       GPtrArray *found[GIT_NAMED_COUNT]);
