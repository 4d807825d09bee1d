/*
 * Which entries of the shared temporary directories are a profile's own: those that its sessions
 * made. A claim is on one file under one name, so another program's file is not taken for it.
 */
#pragma once

#include "agenttrace/common/util.h"

struct claims;

/* @state is our state directory, and @profile the profile's path. */
struct claims *claims_new(const char *state, const char *profile);
void claims_free(struct claims *claims);

/* 1 if @entry is claimed, 0 if not, or -errno. Unless @fd is -1, it is the file that is meant. */
int claims_hold(struct claims *claims, const char *entry, int fd);
