/*
 * Which program each process runs. The kernel does not tell us whether an exec worked, so we look
 * at the process again when it next makes a call. Any thread may call these.
 */
#pragma once

#include "tracer/tracee/caller.h"
#include "tracer/tracee/tasks.h"

/* What becomes of each exec gets a row in @outbox. */
struct programs *programs_new(struct outbox *outbox);

/* A reference to what the caller's process runs now, or NULL before the command's first exec. */
struct program *programs_identify(struct programs *programs, const struct caller *caller);
/* Numbers the @program that an exec asks for. Call it before the kernel goes ahead. */
void programs_expect(struct programs *programs, const struct caller *caller,
		     struct program *program);
/* Whether we last saw the process @pid run the caller's own program. */
bool programs_is_shared(struct programs *programs, const struct caller *caller, pid_t pid);
