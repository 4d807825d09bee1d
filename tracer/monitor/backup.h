/*
 * Keeps each project file as it was just before the session first changed it, for diff and undo. A
 * call is shown to us before it takes effect, so this needs no overlay. Any thread may call these,
 * and a copy delays only the calls that would change that file.
 */
#pragma once

#include "tracer/monitor/session.h"

/* Returns NULL if the session has no project, or keeps no copies. The others accept that. */
struct backup *backup_new(const struct session *session);
void backup_before(struct backup *backup, const struct call *call);
/*
 * Notes how each touched path ended up, so that later work can be told from the session's. It adds
 * one to *@progress for each.
 */
void backup_finish(struct backup *backup, atomic_uint *progress);
