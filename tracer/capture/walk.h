/* Resolving a path as the caller's own call would: its root, its folder, its /proc/self. */
#pragma once

#include <sys/stat.h>

#include "agenttrace/util.h"

struct tasks;
struct views;

/* Where a path leads. Whoever acts on dir and name acts on exactly what path names. */
struct place {
	int dir;    /* O_PATH; -1 if the walk failed before the last name */
	char *name; /* in dir; empty if dir is the thing itself */
	char *path; /* as we would name it; a best guess past a failure; NULL if there is none */
	int error;  /* the errno of the lookup, or 0 */
	struct stat st;
	GString *links; /* the symbolic links followed, as words; may be NULL */

	enum last_name {
		LAST_NAME,
		LAST_DOT,
		LAST_DOT_DOT,
		LAST_ROOT,
	} last;
	bool slash;	       /* it ended in a slash */
	bool anonymous;	       /* a pipe, socket or memfd; its path is the kernel's label */
	bool deleted;	       /* reached by a descriptor, and no longer under its path */
	bool foreign;	       /* exists only in the caller's mount namespace */
	bool other_view;       /* the caller's root or mounts are not ours */
	bool via_proc_root;    /* went through /proc/PID/root */
	bool via_proc_link;    /* or through any other such link: cwd, exe, fd/N */
	int64_t own_link_time; /* when the newest of the user's own links on the way was made, or 0
				*/
	int via_fd;	       /* it is the caller's own descriptor of this number, or -1 */
	pid_t owner;	       /* the other process whose /proc folder it is in, or 0 */
	pid_t outsider;	       /* a process outside the session whose /proc link was followed */
};

#define PLACE_INIT ((struct place){ .dir = -1, .via_fd = -1 })

enum walk_flag {
	WALK_FOLLOW = 1 << 0,	    /* follow a link at the end */
	WALK_ENTRY = 1 << 1,	    /* the name itself is meant, even with a slash after it */
	WALK_EMPTY = 1 << 2,	    /* an empty path means the descriptor */
	WALK_OFTEN_ABSENT = 1 << 3, /* if it is, its folder is not needed */
};

struct caller {
	pid_t tid;
	pid_t pid;
	struct tasks *tasks;
	struct views *views;
};

/*
 * Fills in *@ret, whatever happens. @resolve holds openat2's RESOLVE_ flags. Returns -errno if it
 * is we who failed, because the caller is closed to us or we ran out of something.
 */
int walk(const struct caller *caller, int dirfd, const char *path, unsigned flags, uint64_t resolve,
	 struct place *ret);
/* The place of one of our own descriptors, which it takes over. */
int walk_descriptor(const struct caller *caller, int fd, struct place *ret);

void place_clear(struct place *place);
#define AUTO_PLACE __attribute__((cleanup(place_clear)))

static inline bool place_exists(const struct place *place)
{
	return place->dir >= 0 && !place->error;
}

/* Opens exactly that file, which must exist unless @flags create it. Returns -errno on failure. */
int place_open(const struct place *place, int flags, mode_t mode);
