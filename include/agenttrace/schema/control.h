/* What the monitor and `agenttrace watch` say to each other, one struct a packet. */
#pragma once

#include "agenttrace/schema/profile.h"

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

	/* What the call lacks, as in struct need. */
	enum rule_kind kind;
	bool is_host; /* name is a host's, and port goes with it; else name is a path */
	int port;
	char name[CONTROL_TEXT];
};

/* A rule that holds for the rest of the session, as data, so that the monitor parses no text. */
struct granted_rule {
	enum rule_kind kind;
	enum rule_target target;
	bool deny;
	struct ip network;
	unsigned bits;
	int port;
	char pattern[CONTROL_TEXT]; /* absolute: ~ and $PROJECT are expanded, $SCRATCH is kept */
	char description[CONTROL_TEXT]; /* "for this session: LINE" */
};

/*
 * An answer is one CHOICE_RULE packet for each rule that comes with it, and then a closing packet
 * with the user's choice. Denials come first, so that no allowing rule is ever in force without the
 * denials that limit it.
 */
struct reply {
	uint32_t id; /* the question's */
	enum choice {
		CHOICE_REFUSE,
		CHOICE_ONCE,
		CHOICE_SESSION,
		CHOICE_ALWAYS, /* as for the session; the watcher saves it */
		CHOICE_RULE,
	} choice;
	struct granted_rule rule; /* only with CHOICE_RULE */
};

/* The socket lies beside the record. These return a descriptor, or -errno. */
int control_listen(const char *record);
int control_connect(const char *record);
void control_remove(const char *record);
