/*
 * Whoever can open a terminal can read what is typed into it. So whatever the profile says of
 * /dev/pts, the command gets only its own terminal and those that it makes.
 */
#pragma once

#include "tracer/tracee/walk.h"

struct terminals;

/* Call it while stdin, stdout and stderr are still the user's. */
struct terminals *terminals_new(void);

bool terminals_is_multiplexer(const struct stat *st);
/* Notes the terminal behind @master. */
void terminals_add(struct terminals *terminals, int master);
bool terminals_is_someone_elses(const struct terminals *terminals, const struct stat *st);

/* /dev/tty is whichever terminal the opener has, so the broker must look up the caller's. */
bool terminals_is_controlling(const struct stat *st);
int terminals_open_controlling(pid_t tid, int flags);
