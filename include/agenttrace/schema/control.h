/*
 * What the monitor, `agenttrace watch` and `agenttrace allow` say to each other, one struct a
 * packet.
 */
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
	int64_t program_id; /* in the record */

	/* What the call lacks, as in struct need. */
	enum rule_kind kind;
	bool is_host; /* name is a host's, and port goes with it; else name is a path */
	int port;
	char name[CONTROL_TEXT];
};

struct reply {
	uint32_t id; /* the question's */
	enum choice {
		CHOICE_REFUSE,
		CHOICE_ONCE,
		CHOICE_GRANTED, /* rules have been sent, so judge the call again */
	} choice;
};

/*
 * A rule that holds for the rest of the session, as data, so that the monitor parses no text. Send
 * guards first, so that no rule is ever in force without them. The monitor closes its end once it
 * has applied all, and seen the end of ours.
 */
struct granted_rule {
	struct rule rule; /* its pointers mean only whether they were NULL */
	char pattern[CONTROL_TEXT];
	char glob[CONTROL_TEXT]; /* of its binding; empty if the rule is on no path */
};

/* Returns false if it does not fit. */
bool granted_rule_pack(const struct rule *rule, const char *glob, struct granted_rule *ret);
/* The result points into @given. */
struct rule granted_rule_unpack(struct granted_rule *given);

enum control_socket {
	CONTROL_QUESTIONS,
	CONTROL_RULES,
	CONTROL_STOP, /* to connect is to stop the command; the monitor answers with one byte */
};

/* The sockets lie beside the record. These return a descriptor, or -errno. */
int control_listen(const char *record, enum control_socket which);
int control_connect(const char *record, enum control_socket which);
/* Whether the session has made its sockets, which it does a moment after its record. */
bool control_is_ready(const char *record);
void control_remove(const char *record);

/*
 * A live page can answer questions, so no session may connect to one. Its server marks its TCP port
 * for as long as the descriptor that this returns is open. Returns -errno on failure.
 */
int control_mark_page(int port);
/* If it cannot tell, it says yes. */
bool control_is_page(int port);
