/* Which files a command in someone's settings would run. */
#pragma once

#include "agenttrace/common/util.h"

/*
 * The absolute paths of the scripts and programs that the words of @command name, as strings that
 * the array owns. It runs in @directory, which may be NULL. @command may be quoted in any way.
 */
GPtrArray *scripts_in(const char *command, const char *home, const char *directory);

/* The nearby directory of the package that @script is a part of, to g_free(); or NULL. */
char *scripts_package_of(const char *script, const char *home);
