/* Putting a session's questions to the user, one at a time. */
#pragma once

#include "agenttrace/schema/control.h"
#include "agenttrace/schema/record.h"

struct prompt {
	int control;	  /* -1 if there is nobody to answer to */
	GQueue questions; /* the first is on the screen if shown is set */
	bool shown;
	int64_t received;     /* when the queue last ceased to be empty */
	char *tree;	      /* the rule on a tree that was offered for the first, or NULL */
	GHashTable *answered; /* "PROGRAM-ID RULE" -> the key that covers the rest of that tree */
};

/* Connects, and has the terminal hand over single keys. Does nothing unless the session asks. */
void prompt_open(struct prompt *prompt, const char *record);
void prompt_close(struct prompt *prompt);

/* Call these when control, or stdin, can be read. */
void prompt_receive(struct prompt *prompt);
void prompt_read_key(struct prompt *prompt, struct record *record);
/* Shows the next question, if there is one and none is on the screen. */
void prompt_show(struct prompt *prompt, struct record *record);
