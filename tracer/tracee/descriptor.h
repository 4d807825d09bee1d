/* What one of our own descriptors refers to. */
#pragma once

#include "agenttrace/common/util.h"

struct fd_link {
	char path[32];
};

/* A path that reopens exactly that file. */
struct fd_link descriptor_link(int fd);
/* Its name as the kernel has it, however long, to g_free(); or NULL with errno set. */
char *descriptor_path(int fd);
/* The id of its mount, or 0. */
uint64_t descriptor_mount(int fd);
