/* Reaching into the caller: its memory and its descriptors. All return -errno on failure. */
#pragma once

#include <sys/uio.h>

#include "tracer/tracee/caller.h"

/* -EFAULT is the caller's own bad pointer. -EPERM means that it is closed to us. */
int tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size);
int tracee_write(pid_t tid, uint64_t address, const void *buffer, size_t size);

/* Reads @count longs or pointers of the caller's own width. */
int tracee_read_words(const struct caller *caller, uint64_t address, uint64_t *words, size_t count);
/* -ENAMETOOLONG if there is no NUL within @limit bytes. */
int tracee_read_string(pid_t tid, uint64_t address, size_t limit, char **ret);
/* Reads a vector such as argv. -E2BIG if exec would find it so. */
int tracee_read_strings(const struct caller *caller, uint64_t address, char ***ret);

/* Our own copy of the caller's descriptor @fd. */
int tracee_get_fd(const struct caller *caller, int fd);
