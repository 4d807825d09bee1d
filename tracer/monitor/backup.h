/*
 * Keeps each project file as it was just before the session first changed it, for diff and undo. A
 * call is shown to us before it takes effect, so this needs no overlay. Callers hold the session
 * lock.
 */
#pragma once

#include "tracer/decode/call.h"

struct backup;

/* Returns NULL if the session has no project. The others accept that. */
struct backup *backup_new(struct session *session, const char *record);
void backup_before(struct backup *backup, const struct request *req);
/* Notes how each touched path ended up, so that later work can be told from the session's. */
void backup_finish(struct backup *backup);
