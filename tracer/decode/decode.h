/* Decoders, one for each family of calls. See request.c for what they return. */
#pragma once

#include <sched.h>

#include "tracer/decode/call.h"

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

#define NEW_NAMESPACES                                                                             \
	(CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | \
	 CLONE_NEWCGROUP)

/*
 * Reads and resolves the call's first path into req->at. A bad pointer or an overlong path is
 * not our failure: it becomes the place's error.
 */
int decode_path(struct request *req, unsigned walk_flags);
/* Sorts the result of reading the caller's memory into its mistake and our failure. */
int decode_read_result(struct request *req, int r);

/* Marks the event if req->at is a directory. */
void decode_note_directory(struct request *req);

/* open.c */
int decode_open(struct request *req);
bool open_writes(unsigned flags);
bool open_is_tmpfile(unsigned flags);

/* files.c */
int decode_chdir(struct request *req);
int decode_create(struct request *req);
int decode_unlink(struct request *req);
int decode_rename(struct request *req);
int decode_link(struct request *req);
int decode_attribute(struct request *req);
int decode_getxattr(struct request *req);
int decode_watch(struct request *req);
/* The walk flags that AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH stand for. */
unsigned decode_at_flags(unsigned flags);

/* exec.c */
int decode_exec(struct request *req);

/* others.c */
int decode_mount(struct request *req);
int decode_namespace(struct request *req);
int decode_inspect(struct request *req);
int decode_signal(struct request *req);

/* repairs.c */
int repair_restart(struct request *req);
int repair_dumpable(struct request *req);
