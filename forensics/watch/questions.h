/* A session's questions, one at a time, and what each answer does. The terminal and the page share
 * it. */
#pragma once

#include "agenttrace/schema/control.h"
#include "agenttrace/schema/record.h"

/* A question, with all that the user needs to decide. None of its texts is escaped. */
struct asked {
	struct question wire;
	int64_t received;
	char *wants;	  /* "read ~/notes"; NULL until the rest has been worked out */
	char *command;	  /* that the program is in; may be NULL */
	GPtrArray *rules; /* the lines that would allow it */
	char *caution;	  /* or NULL */
	char *folder;	  /* the rule on its directory, or NULL */
	char *tree;	  /* the first of the rules, if that is on a tree and needs no caution */
};

struct questions {
	int control; /* -1 if there is nobody to answer to */
	GQueue waiting;
	GHashTable *answered; /* "PROGRAM-ID RULE" -> the key that covers the rest of that tree */
};

/* Returns whether the session asks. Call questions_close() either way. */
bool questions_open(struct questions *questions, const char *record);
void questions_close(struct questions *questions);
/* Call it when control can be read. At the session's end that becomes -1. */
void questions_receive(struct questions *questions);

/* The question to put to the user now, or NULL. The desktop hears of each once. */
const struct asked *questions_next(struct questions *questions, struct record *record);
int questions_seconds_left(const struct asked *asked);
/* The keys that can answer it: o for once, s for the session, a for always, f for the folder, r to
 * refuse. */
const char *questions_keys(const struct asked *asked);
/* Answers that one. Returns what became of it, or NULL if @key is not one of its keys. */
const char *questions_answer(struct questions *questions, struct record *record, char key);
