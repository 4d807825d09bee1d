/* Absolute paths without ".", ".." or doubled slashes. */
#pragma once

#include "agenttrace/common/util.h"

enum {
	MOST_SYMLINKS = 40, /* that the kernel follows in one path */
};

/* Whether @path is @directory or lies below it. A NULL @directory holds nothing. */
bool path_is_within(const char *path, const char *directory);
/* What follows @directory in @path ("" or "/..."), or NULL if it is not within. */
const char *path_after(const char *path, const char *directory);
const char *path_name(const char *path);
/* Cuts the last name off, in place. Returns false at the root. */
bool path_to_parent(char *path);

/* The text of a symlink, to g_free(); NULL with errno set on failure. */
char *path_read_link(int dir, const char *name);

/*
 * Opens @path close-on-exec, and fails with -ELOOP at any symlink. @resolve has further RESOLVE_
 * flags for openat2().
 */
int open_without_symlinks(int dir, const char *path, int flags, mode_t mode, uint64_t resolve);

/*
 * Resolves the symlinks in @path, which need not exist. If @follow is given, it sees each symlink
 * on the way, and makes the result NULL by returning false. NULL is also the answer to a loop.
 */
char *path_resolve(const char *path, bool (*follow)(const char *link, void *data), void *data);
