/* What a name stands for at one moment, and copies of it. */
#pragma once

#include <sys/stat.h>

#include "agenttrace/common/util.h"

struct file_state {
	mode_t mode; /* with the type; 0 if there is nothing */
	int64_t size;
	int64_t inode;
	int64_t modified; /* in nanoseconds */
	char *target;	  /* of a symlink */
	char *attributes; /* the extended ones, as text; NULL if it has none */
	bool has_other_names;
};

/* Follows no symlink. What cannot be reached counts as absent. */
struct file_state file_state_at(int dir, const char *name);
/* The same from @st, with no target and no attributes. */
struct file_state file_state_of(const struct stat *st);
void file_state_clear(struct file_state *state);
#define AUTO_FILE_STATE __attribute__((cleanup(file_state_clear)))

/* Whether both are the same file, and it has not been written between them. */
static inline bool file_state_is_untouched(const struct file_state *a, const struct file_state *b)
{
	return a->inode == b->inode && a->modified == b->modified && a->size == b->size;
}

/*
 * Text that tells a file from all others, even from a later one with its inode, to g_free(); or
 * NULL with errno set. @ret_born may be NULL, and gets 0 if the file system keeps no time of birth.
 */
char *file_identity(int dir, const char *name, int64_t *ret_born);

/*
 * Opens @relative, a path of any length below @root, through no symlink. Returns a descriptor or
 * -errno.
 */
int open_below(int root, const char *relative, int flags);
/* The same for its parent, with O_PATH. */
int open_parent_below(int root, const char *relative);

/*
 * The content of a regular file of at most @limit bytes, to g_bytes_unref(); or NULL with errno
 * set.
 */
GBytes *file_read(int fd, size_t limit);
/* The same by a path with no symlink in it. */
GBytes *file_read_path(const char *path, size_t limit);
/* The same by any path, as a string to g_free(). A file with a NUL in it gives EILSEQ. */
char *file_read_text(const char *path, size_t limit);

/* Whether @path is a directory that we cannot look into, but own, so that a chmod would open it. */
bool directory_is_locked(const char *path);

/* Makes @content all that the file holds. Returns -errno on failure. */
int file_write(int fd, GBytes *content);

/* A new memfd with @content, which may be NULL. Returns -errno on failure. */
int file_in_memory(GBytes *content);

/* Fills @to from @from, by sharing blocks if the file system can. Returns -errno on failure. */
int file_copy(int from, int to);
bool file_contents_equal(int a, int b);
/* As git judges it: by a NUL near the start. */
bool bytes_are_binary(const void *bytes, size_t size);
bool file_is_binary(int fd);

/* A name in a tree that is to move. */
struct moved_name {
	const char *from;
	const char *to;
	mode_t type; /* 0 if it cannot be looked at or into */
	const struct stat *st;
};

/*
 * Calls @visit for @from and all below it, through no symlink, until that returns false. Returns
 * whether it never did.
 */
bool tree_each_moved(const char *from, const char *to,
		     bool (*visit)(const struct moved_name *name, void *data), void *data);

/* Removes @name and all below it, through no symlink. Returns -errno on failure. */
int tree_remove(int parent, const char *name);
