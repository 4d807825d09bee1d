/* Under `run --ask`, putting a call that no rule covers to whoever runs `agenttrace watch`. */
#pragma once

#include <linux/seccomp.h>

#include "tracer/monitor/session.h"

struct asker;

/* A call to handle again, and the missing rules that it has been granted just for that. */
typedef void call_handler(struct session *session, const struct seccomp_notif *call,
			  char *const *granted);

int asker_new(struct session *session, const char *record, call_handler *handle, struct asker **ret,
	      struct error *err);

/* The rest need the session lock. @event was refused, and has its missing rule. */

/* Returns true if the call now waits. It comes back to the handler when there is an answer. */
bool asker_park(struct asker *asker, const struct event *event, const struct seccomp_notif *call,
		char *const *granted);
/* For a lookup: waits, without the lock, and returns whether it is worth judging again. */
bool asker_wait(struct asker *asker, const struct event *event);

/* A host that was allowed once may be looked up until it has been connected to. */
bool asker_allows_host(struct asker *asker, const char *host, bool connecting);
