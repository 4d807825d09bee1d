/* Failures travel up as -errno with a struct error, and are printed once, near the command. */
#pragma once

#include "agenttrace/common/util.h"

/* Our own exit statuses, as env(1) has them. */
enum {
	EXIT_TROUBLE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

/* Plain bytes, so that the monitor can send one to the process that owns the terminal. */
struct error {
	char message[1024]; /* what failed, and why */
	char hint[512];	    /* what to do next; may be empty */
};

/* Each returns @code, a negative errno. error_errno() appends its description. */
int error_set(struct error *err, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
int error_errno(struct error *err, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
int error_hint(struct error *err, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Puts context in front of the message. */
int error_prefix(struct error *err, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

void error_print(const struct error *err);

/* Prints "agenttrace: ..." as one line on stderr. No argument can control the terminal. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
