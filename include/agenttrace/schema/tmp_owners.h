/*
 * Which entries of /tmp and /dev/shm are a profile's own: those that its sessions made. They are
 * what $SCRATCH stands for. A claim is on one file under one name, so another program's later file
 * of that name is not taken for it. Any thread may call these.
 */
#pragma once

#include "agenttrace/common/error.h"

struct tmp_owners;

/* @state is our state directory, and @profile the profile's path. */
struct tmp_owners *tmp_owners_new(const char *state, const char *profile);
void tmp_owners_free(struct tmp_owners *owners); /* Accepts NULL. */
typedef struct tmp_owners TmpOwners;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TmpOwners, tmp_owners_free)

/* Whether @entry is there and claimed. Unless @fd is -1, it is the file that is meant. */
bool tmp_is_claimed(struct tmp_owners *owners, const char *entry, int fd);
/* Whether @path is or lies in an entry that is claimed, or whose name is free. */
bool tmp_is_claimed_or_free(struct tmp_owners *owners, const char *path);

/*
 * A file exists a moment before its claim does. So call this before making @path: until the
 * descriptor that it returns is closed, whoever finds an unclaimed entry waits, even the calling
 * thread. Returns -1 if @path is no entry.
 */
int tmp_announce_claim(struct tmp_owners *owners, const char *path);
/* Claims the file @fd, if its @path is an entry. */
void tmp_claim(struct tmp_owners *owners, const char *path, int fd);
/* The same for whatever the kernel made there, by a call that we let go on at the time @when. */
void tmp_claim_by_time(struct tmp_owners *owners, const char *path, int64_t when);
void tmp_unclaim(struct tmp_owners *owners, const char *path);

/* Keeps what was claimed, and is still there, for the profile's later sessions. */
int tmp_owners_save(struct tmp_owners *owners, struct error *err);
