/* How our own processes give up what they do not need. Call these before starting a thread. */
#pragma once

#include <seccomp.h>

#include "agenttrace/common/error.h"

/* A system call that is allowed, if its argument passes the test. An op of 0 is no test. */
struct allowed_call {
	int number;
	struct scmp_arg_cmp when;
};

#define ALLOW(name)                                                                                \
	{                                                                                          \
		SCMP_SYS(name)                                                                     \
	}
/* The kernel ignores an int argument's upper half, so the test does too. */
#define ALLOW_IF(name, arg, value)                                                                 \
	{                                                                                          \
		SCMP_SYS(name),                                                                    \
		{                                                                                  \
			arg, SCMP_CMP_MASKED_EQ, UINT32_MAX, value                                 \
		}                                                                                  \
	}

/*
 * Sets no_new_privs, and fails each system call with ENOSYS but for @calls and those that the C
 * library needs for memory, time, threads and descriptors that are already open.
 */
int confine_calls(const struct allowed_call *calls, size_t count, struct error *err);

/*
 * Leaves access only to the files below @writable, which may be NULL, and for reading to those
 * below @readable. No TCP port can be bound, and no outside process reached. That takes Landlock,
 * and holds as far as the kernel has it: `record` must work without.
 */
int confine_files(const char *writable, const char *const *readable, struct error *err);

/*
 * Takes @name, and leaves the terminal's session. Other processes of the user can no longer look
 * into this one. It may have as many descriptors as the hard limit allows.
 */
void confine_detach(const char *name);

int confine_drop_capabilities(struct error *err);

/* Closes all descriptors above stderr but those in @kept, which it sorts. */
void confine_close_others(int *kept, size_t count);
