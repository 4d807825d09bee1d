/*
 * How guards narrow the rules that allow. A rule on a tree never reaches what is guarded: only one
 * that names the guarded path, or something in it, does.
 */
#pragma once

#include "agenttrace/policy/request.h"

enum {
	MOST_GUARDS_ON_A_PATH = 16,
};

/* The guards that have a say about one request. */
struct guards {
	const struct policy *policy;
	const struct request *request;
	const struct binding *on_path[MOST_GUARDS_ON_A_PATH];
	size_t count;
	const struct binding *unnameable; /* one within a whole tree, or one too many */
};

/* It is on a name, in whichever directory of another project's tree. */
static inline bool guard_is_on_a_name(const struct binding *guard)
{
	return guard->rule->spares_project && guard->rule->is_shallow;
}

void guards_find(const struct policy *policy, const struct request *request, struct guards *ret);

static inline const struct rule *guards_innermost(const struct guards *guards)
{
	return guards->count ? guards->on_path[guards->count - 1]->rule : NULL;
}

/*
 * The guard that keeps @allowing from reaching the request, or NULL. If there is none, *@masked is
 * set where the rule reaches only a masked copy.
 */
const struct rule *guards_veto(const struct guards *guards, const struct binding *allowing,
			       bool *masked);
