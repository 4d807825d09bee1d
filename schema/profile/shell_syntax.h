/*
 * A path such as ~/{a,b} or ~/a? means one thing in a profile, and another to whoever is used to a
 * shell. An allowing rule of version 2 must not look like that, and a deny holds in both senses.
 */
#pragma once

#include "agenttrace/common/error.h"

/* The bytes that a backslash keeps from looking like that. */
#define SHELL_SYNTAX_BYTES "?[{(,;"

/* Whether @word, as written in a profile, has such syntax. */
bool shell_syntax_is_in(const char *word);
/* Adds the patterns that @pattern stands for in a shell to @readings. Fails if they are too many.
 */
int shell_syntax_read(const char *pattern, GPtrArray *readings, struct error *err);
