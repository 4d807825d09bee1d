/* The stored sessions and their events, listed on stdout as a table or as JSON lines. */
#pragma once

#include "agenttrace/forensics/steps.h"

struct event_filter {
	unsigned ops;		   /* one bit for each op to show; 0 for all */
	unsigned verdicts;	   /* likewise */
	const char *glob;	   /* absolute; NULL for any */
	const char *process;	   /* a pid or a program's name; NULL for any */
	int64_t since, until;	   /* in microseconds from the session's start */
	const struct steps *steps; /* the session's; NULL for events of any step */
	int step;		   /* with those, the one to show; 0 for the events in none */
};

/* Returns how many records could not be read. Each is named on stderr. */
int list_sessions(bool json);
int list_events(struct record *record, const struct event_filter *filter, bool json,
		struct error *err);

/* The same, until the session has ended. @filter must have no steps. */
int follow_events(const char *record, const struct event_filter *filter, bool json,
		  struct error *err);
