/*
 * Numbers the events, runs the rules on each, and stores what they find. Any thread may call these.
 */
#pragma once

#include "agenttrace/schema/findings.h"
#include "tracer/recorder/unwind.h"
#include "tracer/transport/outbox.h"

/* Events and findings go to @rows. */
struct findings *findings_new(const struct session_info *info,
			      const struct sensitive_set *sensitive, struct outbox *rows);

/* Returns the event's number. */
int64_t findings_add_event(struct findings *findings, struct event_message *message);
/* Adds a finding on what @path holds at the end. Its last change is the evidence. */
void findings_add_late(struct findings *findings, enum finding_kind kind, enum severity severity,
		       const char *summary, const char *path);

/* For a call that has not gone on yet: STACK_WANTED if it is about to be a new, serious finding. */
int findings_want_stack(struct findings *findings, const struct event_message *message);
/* Takes over the stack of thread @tid, for its next flagged event. */
void findings_keep_stack(struct findings *findings, pid_t tid, struct stack *stack);
