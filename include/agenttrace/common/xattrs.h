/*
 * A file's extended attributes as one line of text: "NAME VALUE ...", each in base64, by name. Only
 * the user's own and ACLs count, as the system sets the others. Neither follows a symlink at @name.
 */
#pragma once

#include "agenttrace/common/util.h"

/* To g_free(); NULL if there are none. */
char *xattrs_get(int dir, const char *name);
/* Makes @text, which may be NULL, all that the file has. Returns -errno on failure. */
int xattrs_set(int dir, const char *name, const char *text);
