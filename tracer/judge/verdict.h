/* What a judge says about a call, and the steps by which the judges get there. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "tracer/decode/call.h"

/* What the judges look things up in. They change none of it. */
struct judge {
	const struct policy *policy;
	struct tmp_owners *tmp_owners;
	struct denied_copies *denied_copies;
	struct servers *servers;
	const GArray *granted; /* struct need: what the user allowed this one call; may be NULL */

	/* These are NULL in a dry run, where the kernel acts and we do not learn what it made. */
	const struct landlock *landlock; /* under `learn` too */
	struct terminals *terminals;	 /* under `learn` too */
	struct own_objects *own_objects;
	/* The files of which the session has made or found every name. */
	struct own_objects *own_names;
};

struct verdict {
	enum outcome {
		OUTCOME_ALLOW,
		OUTCOME_REFUSE,
		/* It is not allowed, but gets what it would have got anyway. That is no refusal. */
		OUTCOME_PRETEND,
	} outcome;
	int error; /* what the caller gets unless it is allowed: an errno, or 0 */

	/* Why. A refusal has one of these. */
	const struct rule *rule;
	const char *guard;
	const struct rule *veto; /* with missing: a guard that the rule must get past */
	struct need missing;	 /* its strings belong to the verdict */

	/* If it is allowed. */
	bool needs_no_rule;
	bool must_broker;	 /* its content was judged, so it must get that very file */
	bool must_be_new;	 /* the name was allowed only because it was free */
	enum save_step steps[2]; /* as which alone it may change call->at and call->to */
	bool ends_loading;	 /* it opens the program that a loader was run for */
	bool masked;		 /* it gets a copy of the file, with the secrets hidden */
	bool loopback_only;	 /* it listens on every address, and only this machine may come */
	bool route_only;       /* it may learn the route to its peer, and not be connected there */
	bool is_dropped;       /* it sends a datagram that nobody would get, and nobody may */
	bool is_by_other_name; /* the rule is for another name of that address than the likeliest */
	bool is_filtered;      /* it reaches the ssh-agent only through the relay */
	enum probe_kind probe; /* if it is refused, and will most likely do well without */
};

void verdict_clear(struct verdict *verdict);
#define AUTO_VERDICT __attribute__((cleanup(verdict_clear)))

/* A verdict in the making. It starts as "allow". The steps return whether it still is. */
struct trial {
	const struct judge *judge;
	const struct call *call;
	struct verdict verdict;
};

/* Refuses for a reason that no rule can change. A call that is bound to fail keeps its errno. */
bool refuse(struct trial *trial, int error, const char *guard);
bool pretend(struct trial *trial, int error);
/* Goes by @decision. @need is what is missing if no rule covers the call. */
bool refuse_unless(struct trial *trial, struct decision decision, const struct need *need);

/*
 * Decides on a path, having looked up whether it is in $SCRATCH. @place is where it leads, or NULL.
 */
struct decision decide_on_file(struct trial *trial, struct request request,
			       const struct resolved_path *place);
/* That, and then refuse_unless(). */
bool require(struct trial *trial, struct request request, const struct resolved_path *place);
