/* What the start of a program's file says about how it will be run. */
#pragma once

#include "tracer/tracee/resolved_path.h"

struct image {
	enum {
		IMAGE_OTHER,
		IMAGE_SCRIPT,
		IMAGE_ELF,
	} kind;
	char *interpreter; /* from the #! line or PT_INTERP; to g_free(); may be NULL */
	bool is_glibc_loader;
	bool is_loader; /* a dynamic loader, whatever its file is called */
};

/* Reads only the first bytes, and two tables of bounded size. @fd may be negative. */
struct image image_inspect(int fd);
/* Opens a regular file to look into, or returns -errno. */
int image_open(const struct resolved_path *place);

/* Which of a loader's arguments is the program that it will load, or NULL. */
const char *image_loader_operand(char *const *argv);
