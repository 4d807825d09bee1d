/* Rules that the user adds while the session runs, with `agenttrace allow` or in `watch`. */
#pragma once

#include "agenttrace/policy/policy.h"

struct grants {
	struct policy *policy;
	void (*on_granted)(void *data); /* after each batch of rules; may be NULL */
	void *data;
};

/* Has the main loop add to @policy what arrives at @record's socket for rules. */
void grants_listen(const struct grants *grants, const char *record);

/* Accepts a connection to one of our sockets. Returns -1 unless it is the user's own. */
int grants_accept_user(int listener);
