/* What we know of particular coding agents. Everything works without it, less comfortably. */
#pragma once

#include "agenttrace/common/util.h"

struct agent {
	const char *name;	  /* its command */
	const char *package;	  /* the last part of its npm package's name */
	const char *state[5];	  /* patterns for what it keeps between sessions */
	const char *variables[8]; /* patterns for the variables that hold its own credentials */
	const char *sandbox_off;  /* how to switch its own sandbox off */
};

/* The agent whose command or package is @name, or NULL. */
const struct agent *agent_find(const char *name);

/* The base name of what @argv runs, looking past launchers such as npx and env. */
char *command_name(char *const *argv);
