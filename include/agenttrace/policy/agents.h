/* What the packs say of commands: which are coding agents, and which only launch another. */
#pragma once

#include "agenttrace/schema/pack.h"

/* The pack of the agent whose command or package is @name, or NULL. */
const struct pack *agent_find(const char *name);

/* The base name of what @argv runs, looking past launchers such as npx and env. */
char *command_name(char *const *argv);
/* The word of @argv, which is not empty, that that name comes from. */
char *const *command_word(char *const *argv);
