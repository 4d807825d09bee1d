/*
 * The edits that are under way. We see a call before it takes effect, and no write or close at all.
 * So inotify tells when an edit is over, and a thread then notes its result at once. What happens
 * to the file after that is someone else's work. If that comes too soon to be told apart, or while
 * the session has the file open, the edit is marked as mixed.
 */
#pragma once

#include "tracer/backup/edit.h"
#include "tracer/tracee/tasks.h"

struct edits *edits_new(struct versions *versions, struct tasks *tasks, struct outbox *outbox);
int64_t edits_new_id(struct edits *edits);

/* A number that changes whenever a directory may have moved. */
uint64_t edits_count_moves(struct edits *edits);
/* Waits until other threads' calls have taken effect: all, or only their moves of directories. */
void edits_await(struct edits *edits, const struct flight *own, bool all);
/* Returns when the call may go on. */
void edits_begin(struct edits *edits, struct edit_plan *plan);
void edits_finish(struct edits *edits, atomic_uint *progress);
