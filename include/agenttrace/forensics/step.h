/* One tool call, or one top-level command. */
#pragma once

#include "agenttrace/common/util.h"

struct step {
	int n;		    /* from 1, in the order in which they began */
	int turn;	    /* the number of its prompt, from 1; 0 if it has none */
	const char *prompt; /* may be NULL */
	const char *tool;
	const char *input;
	int64_t began;
	int64_t ended; /* 0 if that is not known */
	int status;    /* -1 if there is none, or it is not known */
	bool failed;
};
