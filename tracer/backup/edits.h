/*
 * The edits that are under way. We see a call before it takes effect, and no write or close at all.
 * So inotify tells when an edit is over, and a thread then notes its result at once. What happens
 * to the file after that is someone else's work. If that comes too soon to be told apart, or while
 * the session has the file open, the edit is marked as mixed.
 */
#pragma once

#include "tracer/backup/flight.h"
#include "tracer/backup/versions.h"
#include "tracer/tracee/tasks.h"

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

struct edits *edits_new(struct versions *versions, struct tasks *tasks, struct outbox *outbox);
int64_t edits_new_id(struct edits *edits);

/* A number that changes whenever a directory may have moved. */
uint64_t edits_count_moves(struct edits *edits);
/* Waits until other threads' calls have taken effect: all, or only their moves of directories. */
void edits_await(struct edits *edits, const struct flight *own, bool all);
/* Returns when the call may go on. */
void edits_begin(struct edits *edits, struct edit_plan *plan);
void edits_finish(struct edits *edits, atomic_uint *progress);
