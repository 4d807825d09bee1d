/* The tool calls in an agent's account, and which of them was under way at a given time. */
#pragma once

#include "agenttrace/forensics/step.h"
#include "agenttrace/schema/record.h"

enum {
	MOST_STEPS = 100000,
};

struct calls {
	GPtrArray *list;     /* each starts with its struct step */
	GHashTable *writers; /* the programs that wrote a transcript */
	GStringChunk *texts;
	bool is_cut_short;
};

/* Sets @ret up even if it fails. */
int calls_read(struct record *record, struct calls *ret, struct error *err);
void calls_clear(struct calls *calls);

guint calls_count_begun(const struct calls *calls, int64_t time);

/* Each of these returns the number of one of @writer's calls, or 0. */
int calls_running(const struct calls *calls, int64_t writer, int64_t time);
/* The one whose input is @command. */
int calls_with_command(const struct calls *calls, int64_t writer, int64_t time,
		       const char *command);
/* The one whose input names the file or the host of @event. */
int calls_naming(const struct calls *calls, int64_t writer, const struct event *event,
		 const struct dirs *dirs);
