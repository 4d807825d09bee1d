/*
 * The directories in which edits are under way, and their inotify events. The caller holds a lock
 * around all of these but the first two.
 */
#pragma once

#include "agenttrace/common/util.h"

struct watch {
	int64_t key;
	bool is_blind;	   /* inotify could not be had */
	int dir;	   /* -1 while it has no user, so that we keep no deleted directory alive */
	GHashTable *edits; /* by name */
	int users;
	GList idle;
};

struct watches *watches_new(void);
/* Starts to watch @dir, which may take long. watches_find() must follow. */
int64_t watches_add(struct watches *watches, int dir);

/* Each find needs a release. */
struct watch *watches_find(struct watches *watches, int64_t key, int dir);
void watches_release(struct watches *watches, struct watch *watch);
/* Gives all unused ones back. The user's other programs share the limit on them. */
void watches_rest(struct watches *watches);

/* Passes each waiting event for a name that has an edit to @visit. A loss of events has no edit. */
void watches_read(struct watches *watches, void (*visit)(void *edit, uint32_t mask, void *data),
		  void *data);
/* For poll(); -1 if there is none. */
int watches_fd(const struct watches *watches);
