/* Putting a session's questions to the user, one at a time. */
#pragma once

#include "agenttrace/schema/control.h"
#include "agenttrace/schema/record.h"

struct prompt {
	int control;	  /* -1 if there is nobody to answer to */
	GQueue questions; /* the first is on the screen if shown is set */
	bool shown;
};

/* Connects, and has the terminal hand over single keys. Does nothing unless the session asks. */
void prompt_open(struct prompt *prompt, const char *record);
void prompt_close(struct prompt *prompt);

/* Call these when control, or stdin, can be read. */
void prompt_receive(struct prompt *prompt);
void prompt_read_key(struct prompt *prompt, const struct session_info *session);
/* Shows the next question, if there is one and none is on the screen. */
void prompt_show(struct prompt *prompt, const struct session_info *session);
