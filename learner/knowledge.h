/* What the learner knows about where things lie on a Linux system. */
#pragma once

#include "agenttrace/schema/profile.h"

enum section {
	SECTION_PROJECT,
	SECTION_STATE,
	SECTION_SOFTWARE,
	SECTION_SYSTEM,
	SECTION_FILES,
	SECTION_SYMLINKS,
	SECTION_NETWORK,
	SECTION_ENVIRONMENT,
	SECTION_GUARDS,
	SECTION_LEFT_OUT,
	SECTION_COUNT,
};

extern const char *const section_headings[SECTION_COUNT];

enum nature {
	NATURE_SOFTWARE, /* each match is the root of installed software */
	NATURE_SYSTEM,	 /* harmless to read as a whole; the pattern itself is the rule */
	NATURE_DEVICE,	 /* the same, for writing too */
	NATURE_STATE,	 /* each match is one application's own directory */
	NATURE_SHARED,	 /* it only holds others' directories, and is never widened */
};

struct path_class {
	enum nature nature;
	const char *glob;
};

/* The first match counts. Ends with a NULL glob. */
extern const struct path_class known_dirs[];

/* A rule that the next session will probably need, though this one may not have. */
struct basic {
	enum {
		FOR_ALL,
		FOR_NETWORK, /* if the session made a connection */
		FOR_AGENTS,  /* a coding agent's next task can be anything */
	} when;
	enum section section;
	enum rule_kind kind;
	const char *target;
	const char *why;
	bool even_if_absent;
};

/* Ends with a NULL target. */
extern const struct basic basics[];
