/* Landlock's interface, as far as it is newer than the headers that we build with. */
#pragma once

#include <linux/landlock.h>

#include "agenttrace/common/util.h"

/* The first version that holds each of these. */
enum {
	ABI_OLDEST = 2, /* that we use: before it, no file could move between directories */
	ABI_TRUNCATE = 3,
	ABI_TCP = 4,
	ABI_SCOPES = 6,
	ABI_UNIX_SOCKETS = 9,
	ABI_UDP = 10,
};

#define FS_REFER (1ULL << 13)
#define FS_TRUNCATE (1ULL << 14)
#define FS_RESOLVE_UNIX (1ULL << 16)
#define NET_BIND_TCP 0x1ULL
#define NET_TCP 0x3ULL
#define NET_UDP 0xcULL

#define FS_READING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define FS_RUNNING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE)

/* The version of the kernel's Landlock, or -errno. */
int landlock_version(void);

/*
 * A ruleset that refuses all access to files, signals and abstract sockets outside, and the
 * @network rights, as far as version @abi knows them. Returns -errno on failure, as do the others.
 */
int landlock_new_ruleset(int abi, uint64_t network);
/* Grants @rights to the file or tree @fd. */
int landlock_grant(int ruleset, int fd, uint64_t rights);
/* Binds the calling thread, which must have no_new_privs. Safe between fork and exec. */
int landlock_apply(int ruleset);
