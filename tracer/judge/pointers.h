/* The files by which git finds a folder elsewhere: a .git file, commondir, alternates. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "tracer/transport/facts.h"

/* Why the part at @path must not hold @text, or NULL if it may. */
const char *pointer_objection(const struct policy *policy, enum part_kind kind, const char *path,
			      const char *text);

/*
 * Where core.worktree, as @value, leads from the configuration at @path, to g_free(). NULL unless
 * that is the project, or a submodule's place in a work tree. *@ret_top is then the outer one.
 */
char *pointer_work_tree(const char *project, const char *path, const char *value, char **ret_top);
