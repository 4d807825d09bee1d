/* Putting a session's questions to the user at a terminal. */
#pragma once

#include "forensics/watch/questions.h"

struct prompt {
	struct questions questions;
	bool has_terminal; /* it hands over single keys */
	uint32_t shown;	   /* the id of the question that is on the screen, or 0 */
};

/* Does nothing unless stdin is a terminal, and the session asks. */
void prompt_open(struct prompt *prompt, const char *record);
void prompt_close(struct prompt *prompt);

/* Call these when the questions' socket, or stdin, can be read. */
void prompt_receive(struct prompt *prompt);
void prompt_read_key(struct prompt *prompt, struct record *record);
/* Shows the next question, if there is one and none is on the screen. */
void prompt_show(struct prompt *prompt, struct record *record);
