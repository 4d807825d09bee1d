/*
 * Whoever can open a terminal can read what is typed into it. So whatever the profile says of
 * /dev/pts, the command gets only its own terminal and those that it makes.
 */
#pragma once

#include "agenttrace/common/util.h"

struct terminals;

/* The devices of our stdin, stdout and stderr, and our controlling terminal. */
void terminals_find_own(dev_t ret[4]);
/* @inherited is what that gave at the command's start. Any thread may use the result. */
struct terminals *terminals_new(const dev_t inherited[4]);
void terminals_free(struct terminals *terminals);

bool terminals_is_multiplexer(const struct stat *st);
/* Notes the terminal behind @master. */
void terminals_add(struct terminals *terminals, int master);
bool terminals_is_someone_elses(struct terminals *terminals, const struct stat *st);

/* /dev/tty is whichever terminal the opener has, so the broker must look up the caller's. */
bool terminals_is_controlling(const struct stat *st);
int terminals_open_controlling(pid_t tid, int flags);
