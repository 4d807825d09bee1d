/* Resolving a path as the caller's own call would: its root, its directory, its /proc/self. */
#pragma once

#include "tracer/tracee/caller.h"
#include "tracer/tracee/resolved_path.h"

enum walk_flag {
	WALK_FOLLOW = 1 << 0,	    /* follow a link at the end */
	WALK_ENTRY = 1 << 1,	    /* the name itself is meant, even with a slash after it */
	WALK_EMPTY = 1 << 2,	    /* an empty path means the descriptor */
	WALK_OFTEN_ABSENT = 1 << 3, /* try that first; an absent path then gets no dir */
};

/*
 * Fills in *@ret, whatever happens. @resolve holds openat2's RESOLVE_ flags. Returns -errno if it
 * is we who failed, because the caller is closed to us or we ran out of something.
 */
int walk(const struct caller *caller, int dirfd, const char *path, unsigned flags, uint64_t resolve,
	 struct resolved_path *ret);
/* The place of one of our own descriptors, which it takes over. */
int walk_descriptor(const struct caller *caller, int fd, struct resolved_path *ret);
