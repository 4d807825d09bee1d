/* A program that a process runs, or has asked to run. Forked children share their parent's. */
#pragma once

#include <stdatomic.h>

#include "tracer/transport/facts.h"

struct program {
	int64_t id;
	char *exe;
	char *name;
	dev_t device; /* of the file that the kernel maps: for a script, its interpreter */
	ino_t inode;
	struct purpose purpose;
	bool through_env;     /* a script that starts with #!/usr/bin/env */
	atomic_bool approved; /* what really started has been judged */
};

/* Takes over the strings of @fields. */
struct program *program_new(const struct program *fields);
/* These accept NULL. */
struct program *program_ref(struct program *program);
void program_unref(struct program *program);

enum {
	RANDOM_BYTES = 16,
};

/* What every exec changes and no fork does. */
struct fingerprint {
	uint64_t layout; /* a hash of the auxiliary vector */
	uint8_t random[RANDOM_BYTES];
};

/* An exec whose outcome we have not seen. */
struct exec_attempt {
	pid_t tid;
	struct program *program;
	struct fingerprint before;
};

void exec_attempt_free(void *attempt);
