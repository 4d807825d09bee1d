/* What agenttrace-compare is asked on its socket, and what it answers. */
#pragma once

#include <stdint.h>

/* Names the folder of git's objects, if it is to look there. */
#define OBJECTS_VARIABLE "GIT_OBJECT_DIRECTORY"

/*
 * The texts follow. One is looked for among git's objects, and "conflicts" if it is not there. Two
 * are compared. Of three, the first is what the others are merged from.
 */
struct compare_request {
	uint64_t count;
	uint64_t sizes[3];
};

/* The hunks or the merged text follow. */
struct compare_reply {
	uint64_t conflicts;
	uint64_t size;
};
