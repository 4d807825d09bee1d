/* An exec, and the files that the kernel opens for it without a call that we could see. */
#pragma once

#include "tracer/tracee/walk.h"

struct request;

enum {
	MOST_INTERPRETERS = 6, /* scripts may nest five deep, and then comes the loader */
};

struct exec_call {
	char **argv;
	struct resolved_path *interpreters; /* in the order in which they are opened */
	size_t interpreter_count;
	size_t script_count; /* how many of them were named by a #! line */
	bool is_loader;
	bool is_glibc_loader;
	char **environment;
	struct resolved_path *loaded; /* what a loader run directly is asked to load, or NULL */
	struct program *program;
};

/* The file that will be the process's exe: the program, or a script's last interpreter. */
const struct resolved_path *exec_mapped_file(const struct request *req);
/* Opens a regular file to look into, unless that would disturb our own record. */
int exec_open_to_inspect(const struct request *req, const struct resolved_path *place);

void exec_record_interpreters(struct request *req);
void exec_call_clear(struct exec_call *exec);
