/* The parts of a report. Each sets its own keys. */
#pragma once

#include "forensics/report/model.h"

int report_add_findings(struct report *report, struct error *err);
int report_add_refusals(struct report *report, struct error *err);
int report_add_commands(struct report *report, struct error *err);
/* From the kept copies, as far as they go. */
void report_add_edits(struct report *report);

/* A part that is made in the one pass over the events, after those above. */
struct event_part {
	void *(*start)(struct report *report);
	void (*add)(void *state, const struct event *event, int step);
	void (*finish)(void *state); /* and frees it */
};

extern const struct event_part files_part, hosts_part, unusual_part, steps_part, page_events_part;

/* Whether a connection, a listener or a lookup says anything about where data went. */
bool event_reaches_out(const struct event *event);
