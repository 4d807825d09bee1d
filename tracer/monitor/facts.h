/* From a request to the plain facts that the rules look at. */
#pragma once

#include "tracer/decode/call.h"
#include "tracer/recorder/rules.h"

struct gatherer {
	int64_t began; /* by the clock that stamps files, which lags */
	pid_t foreground;
	struct contents *originals; /* system programs and refused ones; filled on first need */
	GHashTable *refused_programs;
	/* The last file that was looked up there, as the same one tends to be run many times. */
	struct stat last_file;
	const char *last_original;
};

/* The observation's strings belong to @req. */
struct observation gather(struct gatherer *gatherer, struct request *req);
