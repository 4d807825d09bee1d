/*
 * One edit: what its calls are expected to do to a name, and what inotify's events say has become
 * of that. Nothing here takes a lock or looks at the file: edits.c does both.
 */
#pragma once

#include "tracer/backup/flight.h"
#include "tracer/backup/versions.h"
#include "tracer/backup/watches.h"

enum {
	EDIT_PATIENCE = 300000, /* microseconds for a call's event, before we look for ourselves */
};

/* What one call will do to one name. */
struct edit_plan {
	struct change_row row; /* the one before, without its state */
	struct subject subject;
	struct flight flight;
	enum fate fate;
	uint32_t events; /* inotify's, of which it will cause event_count */
	int event_count;
	int writers;	  /* the open files that will write there */
	bool is_deaf;	  /* they have it under another name, so their closes will not be heard */
	bool is_doubtful; /* it will probably fail, so a change is more likely someone else's */
	bool moves_directory;
	bool is_in_place; /* it can be a part of an edit that is under way */
	bool reaches_other_names;
	bool removes;
	const struct file_state *arriving; /* what a rename or a link brings; else NULL */

	/* Set by edits_begin(). */
	struct file_state found; /* without its strings */
	int had_writers;
};

struct edit {
	struct watch *watch;
	struct subject subject;
	int64_t id;
	struct making making;
	struct file_state content; /* the file that it must be if its content stays; no strings */

	/* Of its latest call. */
	struct flight flight;
	bool is_in_flight;
	bool moves_directory;
	bool had_writers; /* so an event may be theirs, and not this call's */
	int64_t time;
	uint32_t events;
	int event_count;
	bool removes;

	int writers;
	bool is_deaf;
	bool is_gone;
	bool is_mixed;
	bool may_be_open;  /* the last close may have been someone else's */
	bool is_seen_open; /* so its close will be heard */
	bool is_busy;	   /* a thread is looking at the file, without the lock */
	GQueue *queue;
	GList link;
	char name[];
};

/* Enters it in @watch, under its name. Release it with g_free(). */
struct edit *edit_of_plan(struct watch *watch, const struct edit_plan *plan);

/*
 * Whether the call of @plan can be a part of @edit. Another program gets an edit of its own even
 * while the file is open, as it may be another step.
 */
bool edit_can_join(const struct edit *edit, const struct edit_plan *plan);
/* Makes the call of @plan its latest. */
void edit_add_call(struct edit *edit, const struct edit_plan *plan);
/* @mask is inotify's. An event that none of its calls explains makes it mixed. */
void edit_apply_event(struct edit *edit, uint32_t mask);

/*
 * Whether its latest call is an open that may not have happened yet. If others had the file open,
 * neither an event nor an open descriptor shows that it has.
 */
bool edit_is_unproven(const struct edit *edit);
/*
 * Whether its latest call, which is @age microseconds old, may still be waiting: for us, for a
 * lease or for a slow file system. If /proc says that it is, its age starts again.
 */
bool edit_may_be_in_its_call(struct edit *edit, int64_t age);
/* Whether the file, which is now as @now says, has kept its content through the edit. */
bool edit_has_same_content(const struct edit *edit, const struct file_state *now);
