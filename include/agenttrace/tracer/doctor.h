/* What this machine supports. */
#pragma once

#include "agenttrace/common/util.h"

enum health {
	HEALTH_GOOD,
	HEALTH_LIMITED,
	HEALTH_BROKEN, /* record or run cannot work */
};

struct check {
	const char *name;
	enum health health;
	char found[1024];
	const char *cost; /* these two only if it is not good */
	char cure[512];
};

/* The one check that a `limit` rule depends on. */
void doctor_check_limits(struct check *check);

void doctor_examine(void (*visit)(const struct check *check, void *data), void *data);
