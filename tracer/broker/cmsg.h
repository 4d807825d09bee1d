/*
 * A message's control data, rebuilt header by header so that the kernel finds nothing we did not.
 */
#pragma once

#include "agenttrace/common/util.h"

struct cmsg_source {
	const char *bytes;
	size_t size;
	size_t word_size; /* the caller's, which gives the headers' layout */
	pid_t pid;
	int (*get_fd)(int number, const void *data); /* our copy of the caller's, or -errno */
	const void *data;
};

struct cmsg_data {
	GByteArray *bytes; /* in our own layout */
	GArray *fds;	   /* our copies of those that it passes */
};

/* Returns 0 or the -errno that the send fails with. Release *@ret whatever happens. */
int cmsg_translate(const struct cmsg_source *source, struct cmsg_data *ret);
void cmsg_clear(struct cmsg_data *control);
#define AUTO_CMSG __attribute__((cleanup(cmsg_clear)))
