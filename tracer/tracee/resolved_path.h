/* Where a path leads, as walk.h works it out. */
#pragma once

#include "agenttrace/common/util.h"

/* Where a path leads. Whoever acts on dir and name acts on exactly what path names. */
struct resolved_path {
	int dir;    /* O_PATH; -1 if the walk failed before the last name */
	int file;   /* O_PATH, once resolved_path_pin() has tied this to one file; else -1 */
	char *name; /* in dir; empty if dir is the thing itself */
	char *path; /* as we would name it; a best guess past a failure; NULL if there is none */
	int error;  /* the errno of the lookup, or 0 */
	struct stat st;
	GString *links; /* the symlinks followed, as words; may be NULL */

	enum last_name {
		LAST_NAME,
		LAST_DOT,
		LAST_DOT_DOT,
		LAST_ROOT,
	} last;
	bool slash;		  /* it ended in a slash */
	bool anonymous;		  /* a pipe, socket or memfd; its path is the kernel's label */
	bool deleted;		  /* reached by a descriptor, and no longer under its path */
	bool foreign;		  /* exists only in the caller's mount namespace */
	bool other_view;	  /* the caller's root or mounts are not ours */
	bool via_proc_root;	  /* went through /proc/PID/root */
	bool via_proc_link;	  /* or through any other such link: cwd, exe, fd/N */
	int64_t own_symlink_time; /* of the newest of the user's own links on the way, or 0 */
	int via_fd;		  /* it is the caller's own descriptor of this number, or -1 */
	pid_t owner;		  /* the other process whose /proc directory it is in, or 0 */
	pid_t outsider;		  /* a process outside the session whose /proc link was followed */
};

#define RESOLVED_PATH_INIT ((struct resolved_path){ .dir = -1, .file = -1, .via_fd = -1 })

void resolved_path_clear(struct resolved_path *place);
#define AUTO_RESOLVED_PATH __attribute__((cleanup(resolved_path_clear)))

static inline bool resolved_path_exists(const struct resolved_path *place)
{
	return place->dir >= 0 && !place->error;
}

/* From now on @place stands for the file that has its name at this moment, whatever is renamed. */
void resolved_path_pin(struct resolved_path *place);

/* Opens exactly that file, which must exist unless @flags create it. Returns -errno on failure. */
int resolved_path_open(const struct resolved_path *place, int flags, mode_t mode);
