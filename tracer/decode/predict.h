/*
 * The errno that a call will fail with, or 0. The kernel never tells us a continued call's result,
 * and a call that was bound to fail must become neither a rule nor a refusal.
 */
#pragma once

#include "tracer/transport/syscalls.h"
#include "tracer/tracee/walk.h"

int predict_open(const struct place *place, unsigned flags);
int predict_exec(const struct place *place);
int predict_create(const struct place *place, bool folder);
int predict_unlink(const struct place *place, bool folder);
int predict_rename(const struct place *from, const struct place *to, unsigned flags);
int predict_link(const struct place *from, const struct place *to);
int predict_attribute(const struct place *place, enum action action, bool by_descriptor);
int predict_getxattr(const struct place *place, const char *name);
int predict_unix_connect(const struct place *place);
