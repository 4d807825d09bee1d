/*
 * The errno that a call will fail with, or 0. The kernel never tells us a continued call's result,
 * and a call that was bound to fail must become neither a rule nor a refusal.
 */
#pragma once

#include <fcntl.h>

#include "tracer/tracee/walk.h"
#include "tracer/transport/syscalls.h"

static inline bool open_is_tmpfile(unsigned flags)
{
	return (flags & O_TMPFILE) == O_TMPFILE;
}

static inline bool open_writes(unsigned flags)
{
	return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
}

int predict_open(const struct resolved_path *place, unsigned flags);
int predict_exec(const struct resolved_path *place);
int predict_create(const struct resolved_path *place, bool directory);
int predict_unlink(const struct resolved_path *place, bool directory);
int predict_rename(const struct resolved_path *from, const struct resolved_path *to,
		   unsigned flags);
int predict_link(const struct resolved_path *from, const struct resolved_path *to);
int predict_attribute(const struct resolved_path *place, enum action action, bool by_descriptor);
int predict_getxattr(const struct resolved_path *place, const char *name);
int predict_unix_connect(const struct resolved_path *place);
