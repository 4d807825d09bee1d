/* What was found in comparing two versions of a settings file. It is sent as plain bytes. */
#pragma once

#include "agenttrace/common/util.h"

enum {
	LARGEST_REVIEWED_FILE = 32 << 20,
	LARGEST_INDEX = 1 << 30,
};

/* In the order of their weight. */
enum review_outcome {
	REVIEW_NONE, /* there was none */
	REVIEW_HARMLESS,
	REVIEW_NOTED,	   /* it adds something that the user should hear of */
	REVIEW_REDIRECTED, /* it gives a watched key another value */
	REVIEW_OBJECTION,
};

struct review {
	enum review_outcome outcome;
	char text[1024]; /* from REVIEW_NOTED on: "sets core.pager" */

	/* Paths as the new version spells them. Only what is there tells if they are harmless. */
	char repositories[4096]; /* those that it adds, a line each */
	char work_tree[1024];
	bool moves_work_tree;
};
