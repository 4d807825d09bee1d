/*
 * Which entries of the shared temporary folders are a profile's own: those that its sessions made.
 * An entry is known by its name, inode and time of birth, so another program's file under the same
 * name is not taken for it.
 */
#pragma once

#include "agenttrace/util.h"

struct scratch;

/* @state is our state folder, and @profile the profile's path. */
struct scratch *scratch_new(const char *state, const char *profile);
void scratch_free(struct scratch *scratch);

/* Whether the name @entry is free, or holds what a session made. */
bool scratch_is_own(struct scratch *scratch, const char *entry);
/* Claims what is at @entry now, or with @ahead, whatever will be. */
void scratch_claim(struct scratch *scratch, const char *entry, bool ahead);
/* Hands the claims on to later sessions. If that fails, those have less within reach. */
void scratch_save(struct scratch *scratch);
