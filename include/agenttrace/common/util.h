/* Scope-bound descriptors, loops and embedded files. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib.h>

/* Closes *@fd if it is open, and leaves errno alone. */
static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Turns a libc result into ours: the value, or -errno. */
static inline int or_errno(long result)
{
	return result < 0 ? -errno : (int)result;
}

static inline bool streq(const char *a, const char *b)
{
	return g_strcmp0(a, b) == 0;
}

/* In microseconds, as the record has them. */
static inline int64_t time_of(const struct timespec *time)
{
	return time->tv_sec * G_USEC_PER_SEC + time->tv_nsec / 1000;
}

static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static inline int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A table that owns its keys, which are strings. @free_value may be NULL. */
static inline GHashTable *string_table_new(GDestroyNotify free_value)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

#define AUTO_CLOSE __attribute__((cleanup(close_fd)))

/* Points @item at each element of a fixed array. */
#define FOR_EACH(item, array)                                                                      \
	for (__typeof__(&(array)[0]) item = (array); item < (array) + G_N_ELEMENTS(array); item++)

/* Sets @item to each element of a GPtrArray. */
#define FOR_EACH_PTR(type, item, array)                                                            \
	for (type * item, **item##_at = (type **)(array)->pdata;                                   \
	     item##_at && item##_at < (type **)(array)->pdata + (array)->len &&                    \
	     (item = *item##_at);                                                                  \
	     item##_at++)

/* Defines the string @name as the text of @file, a path from the project's root. */
#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection");    \
	extern const char name[] __attribute__((visibility("hidden")))
