/* Deleting old sessions and private caches. */
#pragma once

#include "agenttrace/common/error.h"

struct prune_limits {
	int64_t age; /* in microseconds */
	uint64_t bytes;
	bool dry_run;
};

/*
 * Deletes sessions and private caches, oldest first, until the rest keep to both limits. Spares
 * those in use.
 */
int prune_sessions(const struct prune_limits *limits, struct error *err);
