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
void backup_before(struct backup *backup, const struct call *call);
/* Ends the edits that are still under way. It adds one to *@progress for each. */
void backup_finish(struct backup *backup, atomic_uint *progress);
