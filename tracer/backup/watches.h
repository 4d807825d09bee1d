/*
 * The directories in which edits are under way, and their inotify events. The caller holds a lock
 * around all of these but watches_subscribe().
 */
#pragma once

#include "agenttrace/common/util.h"

struct watch {
	dev_t device;
	ino_t inode;
	int number;	   /* inotify's; -1 if it has none */
	int dir;	   /* -1 while it has no user, so that we keep no deleted directory alive */
	GHashTable *edits; /* by name */
	int users;
	GList idle;
};

struct watches *watches_new(void);
/* For poll(); -1 if there is none. */
int watches_fd(const struct watches *watches);

/* Read the events first, as @st may have a deleted directory's inode. Each find needs a release. */
struct watch *watches_find(struct watches *watches, int dir, const struct stat *st);
void watches_release(struct watches *watches, struct watch *watch);
/* Asks for the events of a watch that has no number, which may take long. Returns one, or -1. */
int watches_subscribe(const struct watches *watches, const struct watch *watch);
void watches_set_number(struct watches *watches, struct watch *watch, int number);
/* Gives all unused ones back. The user's other programs share the limit on them. */
void watches_rest(struct watches *watches);

/* Passes each waiting event for a name that has an edit to @visit. A loss of events has no edit. */
void watches_read(struct watches *watches, void (*visit)(void *edit, uint32_t mask, void *data),
		  void *data);
