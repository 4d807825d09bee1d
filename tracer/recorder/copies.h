/* Recognising a program as a copy of a system program, or of one that was refused. Thread-safe. */
#pragma once

#include "tracer/transport/facts.h"

/* The directories that it reads. Ends with NULL. */
extern const char *const copies_system_directories[];

struct copies *copies_new(void);

/* Looks into the program @fd, which is at @path. That can take long. */
void copies_examine(struct copies *copies, int fd, const char *path,
		    const struct file_version *version, bool was_refused);
/* The original of a program that has been examined, or NULL. */
const char *copies_original(struct copies *copies, const struct file_version *version);
