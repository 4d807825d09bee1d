/*
 * Holding a profile. "Continue" never grants: the kernel reads a continued call's arguments again,
 * so we continue only what Landlock would refuse in every form that the profile does not allow.
 * Every other allowed call is made by the broker, from our own copy of its arguments.
 */
#pragma once

#include "tracer/judge/scratch.h"

struct enforcer {
	struct landlock *landlock; /* NULL in a dry run */
	struct denied_copies *denied_copies;
	struct terminals *terminals;
	GHashTable *ipc_objects; /* the queues and semaphores that the session made */
	struct orphans orphans;
};

/*
 * Call it before the command's process exists. Unless this is a dry run it gives up any
 * capabilities, so that the broker can do nothing that the command could not.
 */
int enforcer_new(const struct policy *policy, bool dry_run, struct enforcer **ret,
		 struct error *err);

/* Sets the event's verdict. A refusal is answered too, unless this is a dry run. */
void enforce_decide(struct request *req);
/* Answers a call that was allowed, by the broker wherever continuing could grant too much. */
void enforce_perform(struct request *req);

/* Sets the verdict of @event, a question to @server. Release *@ret_text once it is recorded. */
void enforce_lookup(struct session *session, const struct ip *server, struct event *event,
		    char **ret_text);
