/*
 * What a policy says about a request. `run`, `why`, `allow`, the learner and the exports all ask
 * decide(). It does no I/O: whatever must be looked up is a fact in the request.
 */
#pragma once

#include "agenttrace/policy/policy.h"
#include "agenttrace/schema/need.h"

/* An internet address to connect to or listen on. */
struct peer {
	struct ip ip;
	int port;
	const char *const *names; /* the host names known to lead there, or NULL */
	bool is_this_machine;	  /* an address of one of our own interfaces */
};

/* What a write does to its path. */
enum write_kind {
	WRITE_ATTRIBUTES, /* the name goes on standing for the same content */
	WRITE_NAME,	  /* it is made, removed or replaced, or its content changes */
	WRITE_DIRECTORY,  /* mkdir */
	WRITE_SYMLINK,	  /* it comes to stand for a symlink */
};

struct request {
	enum rule_kind kind;
	/* One of these four is set. */
	const char *path; /* free of symlinks; for a socket its path, or @ and its name */
	const struct peer *peer;
	const char *lookup; /* a host name to ask a DNS server about */
	const char *variable;

	enum write_kind write;
	bool whole_tree;       /* for path, and for everything that is or could be below it */
	const char *other_end; /* with that, if the tree is being moved; or NULL */

	/* Facts, which whoever asks has looked up. */
	bool is_own_tmp;	/* its entry of /tmp is free, or the profile's sessions made it */
	bool is_other_process;	/* it is in the /proc directory of a process that is off limits */
	bool is_other_terminal; /* it is a terminal, and not one of the session's */
	bool is_unshared;	/* it is there, and not everyone may read it */
	bool is_in_memory;	/* it is a memfd */
	const char *copy_of;	/* a program with the same bytes that a rule denies */
	bool looks_secret;	/* the variable does */
};

struct decision {
	bool allowed;
	const struct rule *rule; /* the rule that decided, or NULL */
	const char *guard;	 /* why no rule could allow it, or NULL */
	const struct rule *veto; /* the guard that kept a rule from reaching it, or NULL */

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

static inline bool policy_allows_tree(const struct policy *policy, enum rule_kind kind,
				      const char *directory)
{
	return decide(policy, &(struct request){ kind, directory, .whole_tree = true }).allowed;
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

/* Whether @rule, allowing or denying, has a say about @access. */
bool rule_governs(const struct rule *rule, enum rule_kind access);
