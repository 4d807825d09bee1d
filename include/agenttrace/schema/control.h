/* What the monitor and `agenttrace watch` say to each other, one struct a packet. */
#pragma once

#include "agenttrace/common/util.h"

enum {
	CONTROL_TEXT = 4096,
};

struct question {
	uint32_t id;
	enum {
		QUESTION_WAITING,   /* a call waits for the answer */
		QUESTION_FOR_LATER, /* it was refused, and only a later session can have it */
		QUESTION_WITHDRAWN,
	} state;
	int op;
	unsigned flags;
	int seconds; /* left to answer in */
	char program[64];
	char missing[CONTROL_TEXT]; /* the narrowest rule that would allow it */
};

struct reply {
	uint32_t id;
	enum choice {
		CHOICE_REFUSE,
		CHOICE_ONCE,
		CHOICE_SESSION,
		CHOICE_ALWAYS, /* as for the session; the watcher saves it */
	} choice;
	char rules[CONTROL_TEXT]; /* lines to add for the rest of the session */
};

/* The socket lies beside the record. These return a descriptor, or -errno. */
int control_listen(const char *record);
int control_connect(const char *record);
void control_remove(const char *record);
