/*
 * What a policy says about a request. `run`, `why`, `allow`, the learner and the exports all ask
 * decide(). It does no I/O: whatever must be looked up is a fact in the request.
 */
#pragma once

#include "agenttrace/policy/request.h"
#include "agenttrace/schema/need.h"

struct decision {
	bool allowed;
	const struct rule *rule; /* the rule that decided, or NULL */
	const char *guard;	 /* why no rule could allow it, or NULL */
	const struct rule *veto; /* with no rule: a guard that a rule must get past, or NULL */
	bool is_reached;	 /* but for that guard, a rule would allow it */

	/* If it is allowed. */
	bool masked;	    /* only a copy with its secrets hidden may be read */
	bool loopback_only; /* it may listen on every address, but only this machine may come */
};

struct decision decide(const struct policy *policy, const struct request *request);
/* The same for what @need names, with no facts. A host is taken to have a public address. */
struct decision decide_need(const struct policy *policy, const struct need *need);

/*
 * The same for the one thing that @wanted names, whose pattern is absolute. In typed.c; does I/O.
 */
struct decision decide_typed_rule(const struct policy *policy, const struct rule *wanted);

static inline struct decision decide_path(const struct policy *policy, enum rule_kind kind,
					  const char *path)
{
	return decide(policy, &(struct request){ kind, path });
}

/* A guard that has a say about @access to @path, or NULL. A rule may yet name that path. */
const struct rule *policy_guard_on(const struct policy *policy, enum rule_kind access,
				   const char *path);
/* Whether no session, under any profile, can make @path a symlink. */
bool policy_forbids_symlink(const struct policy *policy, const char *path);
/* Whether a guard refuses or masks reading @path. */
static inline bool policy_holds_secrets(const struct policy *policy, const char *path)
{
	return policy_guard_on(policy, RULE_READ, path);
}

/* Whether a deny, or a rule on sockets, could match something below @directory. */
bool policy_has_exceptions_below(const struct policy *policy, const char *directory);
