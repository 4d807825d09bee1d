/*
 * Notes each edit that the session makes in its project, for diff and undo, and keeps what the edit
 * replaces. A call is shown to us before it takes effect, so this needs no overlay. It never
 * decides a call. Any thread may call these, and a copy delays only the calls that would change
 * that file.
 */
#pragma once

#include "tracer/decode/call.h"
#include "tracer/transport/outbox.h"

/*
 * Paths in @ours are passed over. Returns NULL if the session has no project, or keeps no copies.
 * The others accept that.
 */
struct backup *backup_new(const struct setup_message *setup, const struct glob_index *ours,
			  struct tasks *tasks, struct outbox *outbox);

/* Take one before a call is decoded. */
uint64_t backup_ticket(struct backup *backup);
/*
 * Returns 0 if the call may go on, or -EAGAIN if it must be decoded again. One that is bound to
 * fail gets its errno: another thread could make it succeed after all, with no edit noted.
 */
int backup_before(struct backup *backup, const struct call *call, uint64_t ticket);
/* Ends the edits that are still under way. It adds one to *@progress for each. */
void backup_finish(struct backup *backup, atomic_uint *progress);
