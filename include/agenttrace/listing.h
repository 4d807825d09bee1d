/* Sessions and events on stdout, as a table or as one JSON object a line. */
#pragma once

#include "agenttrace/record.h"

struct event_filter {
	unsigned ops;	     /* one bit for each op to show; 0 for all */
	unsigned verdicts;   /* likewise */
	const char *glob;    /* absolute; NULL for any */
	const char *process; /* a pid or a program's name; NULL for any */
};

/* Returns how many records could not be read. Each is named on stderr. */
int list_sessions(bool json);
int list_events(struct record *record, const struct event_filter *filter, bool json,
		struct error *err);
