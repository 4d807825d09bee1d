/* Under `run --ask`, putting a call that no rule covers to whoever runs `agenttrace watch`. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "tracer/transport/messages.h"

struct asker;

/* The main loop serves the watchers. */
int asker_new(const struct policy *policy, const struct setup_message *setup, struct asker **ret,
	      struct error *err);

/*
 * Asks about @missing, which the call in @event lacks, and waits for the answer. Returns whether
 * the call is worth judging again. What is allowed just once is added to *@granted, an array of
 * struct need that may be NULL so far.
 */
bool asker_ask(struct asker *asker, const struct need *missing, const struct event *event,
	       GArray **granted);
/* Lets the calls go on that a new rule has come to allow. */
void asker_release_allowed(void *asker);
