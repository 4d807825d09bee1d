/*
 * The content of files, kept for diff and undo. A copy is RECORD-files/HASH, and has a second name
 * in the directory "kept" beside the records, where other sessions find it and link to it. So each
 * record's directory is whole by itself, and the count of a file's links says who still needs it.
 *
 * No copy is synced. Instead none is trusted unread: a power cut can leave one short or empty.
 */
#pragma once

#include "agenttrace/common/util.h"

enum {
	KEPT_FILE_LIMIT = 64 << 20,
};

/* BLAKE2b-256, in hex. */
struct content_hash {
	char text[65];
};

/* Returns -errno on failure, and -EFBIG for a file that is too large to keep. */
int kept_hash(int fd, struct content_hash *ret);

/* Opens the copy called @hash. Returns -errno on failure: -EBADMSG if its content has another. */
int kept_open(int files, const char *hash);

/* For one session's copies in the directory @files. Any thread may add. */
struct kept *kept_new(const char *files);
/*
 * Keeps what @fd holds. Returns the bytes of disk that this took, or -errno. Without @may_grow it
 * takes none, and fails with -EDQUOT if the content is new.
 */
int64_t kept_add(struct kept *kept, int fd, bool may_grow, struct content_hash *ret);
/* Whether more than a twentieth of its disk is free, or more than 2 GiB. */
bool kept_disk_has_room(struct kept *kept, int64_t size);

/* These take the directory of records. */
/* Adds @bytes to the count of what all records take. Returns the sum, or -errno without a count. */
int64_t kept_count(const char *records, int64_t bytes);
/* Deletes the copies that no record has, and sets that count. */
void kept_sweep(const char *records, uint64_t count);
