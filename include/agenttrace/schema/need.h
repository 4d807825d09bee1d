/* What a refused call lacked: the one thing that the narrowest rule to allow it would name. */
#pragma once

#include "agenttrace/schema/profile.h"

/* Borrows its strings. A zeroed one stands for no need. */
struct need {
	enum rule_kind kind;
	/*
	 * A literal absolute path, or @ and an abstract socket's name. For RULE_CONNECT and
	 * RULE_LISTEN it is a socket's.
	 */
	const char *path;
	const char *host; /* a name or an address, when path is NULL */
	int port;	  /* with host; -1 for any */
	bool is_udp; /* only decide_need() reads it: it is neither compared, formatted nor stored */
};

static inline bool need_is_set(const struct need *need)
{
	return need->path || need->host;
}

static inline bool need_equal(const struct need *a, const struct need *b)
{
	if (a->kind != b->kind || !streq(a->path, b->path))
		return false;
	return a->path || (streq(a->host, b->host) && (!a->host || a->port == b->port));
}

/* The line of the rule that allows just @need, to g_free(); NULL if it is not set. */
char *need_format(const struct need *need);
/* That rule, to rule_free(). @need must be set. */
struct rule *need_to_rule(const struct need *need);
