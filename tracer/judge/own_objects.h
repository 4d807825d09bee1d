/*
 * What the broker has made for the session, where no path tells that: System V IPC objects, files
 * in /tmp that are deleted or never had a name, and drafts of settings. The broker adds, the judges
 * look. Thread-safe.
 */
#pragma once

#include "tracer/transport/syscalls.h"

struct own_objects *own_objects_new(void);
void own_objects_free(struct own_objects *objects);

void own_objects_add_file(struct own_objects *objects, int dir, const char *name);
bool own_objects_has_file(struct own_objects *objects, int dir, const char *name);

/* @kind is FORM_SEGMENT, FORM_QUEUE or FORM_SEMAPHORES. */
void own_objects_set_ipc(struct own_objects *objects, enum form kind, int id, bool is_own);
bool own_objects_has_ipc(struct own_objects *objects, enum form kind, int id);
