/* Recognising secrets in the environment and on command lines. */
#pragma once

#include "agenttrace/common/util.h"

/*
 * A variable looks secret if its upper-cased name matches the first, or its value the second. Both
 * keep to the syntax that awk shares with PCRE, because exported scripts use them too.
 */
extern const char secrets_name_pattern[];
extern const char secrets_value_pattern[];

/* The sorted names of the variables in @environment that look secret. */
char **secrets_in_environment(char *const *environment);

/* A copy of @argv with tokens, passwords and the values of our own secret variables masked. */
char **secrets_mask(char *const *argv);
