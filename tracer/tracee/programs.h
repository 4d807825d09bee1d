/*
 * Which program each process runs. The kernel does not tell us whether an exec worked, so we look
 * at the process again when it next makes a call.
 */
#pragma once

#include "tracer/recorder/queue.h"
#include "tracer/tracee/purpose.h"

struct process;
struct request;

struct program {
	int64_t id;
	char *exe;
	char *name;
	dev_t device; /* of the file that the kernel maps: for a script, its interpreter */
	ino_t inode;
	struct purpose purpose;
	bool approved;	  /* what really started has been judged */
	bool through_env; /* a script that starts with #!/usr/bin/env */
};

struct programs;

struct programs *programs_new(struct queue *queue);

/* Brings req->process->program up to date, and sets req->fresh if it had to look. */
void programs_identify(struct programs *programs, struct request *req);
/* Numbers the program that an exec asks for. Call it before the kernel goes ahead. */
void programs_expect(struct programs *programs, struct request *req);
/* Stores that program, now that the answer to the exec is known. */
void programs_record(struct programs *programs, struct request *req);

void program_unref(struct program *program); /* Accepts NULL. */
void programs_forget(struct process *process);
