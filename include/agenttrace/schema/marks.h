/* Small facts that all sessions share, each an empty file in our state directory. They last for
 * good. */
#pragma once

#include "agenttrace/common/util.h"

enum mark {
	MARK_POINTED_TO, /* something lasting points into this temporary folder */
	MARK_MADE,	 /* a session of this project made this file of an agent's state */
};

bool mark_exists(const char *state, enum mark kind, const char *key);
/* Returns -errno on failure. */
int mark_make(const char *state, enum mark kind, const char *key);
