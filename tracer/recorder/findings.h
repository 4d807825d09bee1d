/* Runs the rules on each call, takes stacks, and turns hits into the record's findings. */
#pragma once

#include "tracer/monitor/session.h"
#include "tracer/recorder/rules.h"

struct observer;
struct request;

struct sighting {
	struct observation seen;
	GPtrArray *hits;      /* may be NULL */
	struct stack *stack;  /* may be NULL */
	const char *no_stack; /* why none was tried for */
	bool threatens_us;
	bool changes_mcp_settings;
};

#define AUTO_SIGHTING __attribute__((cleanup(sighting_clear)))
void sighting_clear(struct sighting *sighting);

struct observer *observer_new(struct session *session, const struct session_info *info,
			      pid_t foreground);

/* Call it after the verdict. It marks the event if that is flagged. */
struct sighting observer_look(struct observer *observer, struct request *req);
/* Returns true if it had the call start again, which will bring it back to us once. */
bool observer_take_stack(struct observer *observer, const struct request *req,
			 struct sighting *sighting);
/* Call it after the event was queued. */
void observer_record(struct observer *observer, const struct sighting *sighting);

/* All of that, and the queueing, for an event that no call is waiting on. */
void observer_record_event(struct observer *observer, struct event *event);

/* Adds what can be told only afterwards: when the command has ended, and again after its leftovers.
 */
void observer_take_stock(struct observer *observer);
