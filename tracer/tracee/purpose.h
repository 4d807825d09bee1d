/* What a program's start says about what it is for. Later calls are read in that light. */
#pragma once

#include "agenttrace/common/util.h"

struct purpose {
	bool name_is_genuine; /* it was installed under that name before the session */
	bool downloads;
	bool sets_git_command; /* git config, with a key whose value git runs */
	bool runs_stdin;       /* an interpreter that takes its program from stdin */
	char *script; /* an interpreter's program, as its arguments spell it; to g_free() */
};

/* Fills in all but name_is_genuine. */
struct purpose purpose_of(const char *name, char *const *argv);
