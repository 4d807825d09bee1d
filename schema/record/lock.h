/*
 * The lock that a record's writer holds for as long as it lives, which tells a running session from
 * one that crashed.
 *
 * It is an open file description lock on one byte. flock() would not do: NFS turns it into a lock
 * on all the file's bytes, which collides with SQLite's own locks.
 */
#pragma once

#include <fcntl.h>

/* SQLite locks the 512 bytes at 1 GiB, and stores nothing in the rest of their page. */
#define RECORD_LOCK(type)                                                                          \
	((struct flock){                                                                           \
		.l_type = (type), .l_whence = SEEK_SET, .l_start = (1 << 30) + 512, .l_len = 1 })
