/* What decide() is asked. */
#pragma once

#include "agenttrace/policy/policy.h"

/* The broker's own copy of a reviewed file has such a name for a moment. */
#define OUR_DRAFT_PREFIX ".agenttrace-draft-"

/* An internet address to connect to or listen on. */
struct peer {
	struct ip ip;
	int port;
	const char *const *names; /* the host names known to lead there, or NULL */
	bool is_this_machine;	  /* an address of one of our own interfaces */
	bool is_udp;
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
	enum save_step save_step;
	const struct binding *found_guard; /* on path, for what lies around it; or NULL */
	bool is_own_tmp;	/* its entry of /tmp is free, or the profile's sessions made it */
	bool is_other_process;	/* it is in the /proc directory of a process that is off limits */
	bool is_other_terminal; /* it is a terminal, and not one of the session's */
	bool is_unshared;	/* it is there, and not everyone may read it */
	bool is_in_memory;	/* it is a memfd */
	const char *copy_of;	/* a program with the same bytes that a rule denies */
	bool looks_secret;	/* the variable does */
};
