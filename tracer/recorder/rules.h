/*
 * The rules behind findings, as functions over plain data. Looking changes nothing, because a call
 * whose stack is taken is looked at twice; only remembering does.
 */
#pragma once

#include "agenttrace/policy/sensitive.h"
#include "agenttrace/schema/findings.h"
#include "tracer/tracee/purpose.h"

/* The ways of reaching one thing. */
enum route {
	ROUTE_DIRECT,
	ROUTE_SYMLINK,
	ROUTE_DESCRIPTOR,
	ROUTE_PROC_ROOT,
	ROUTE_HARD_LINK,
	ROUTE_RENAME,
	ROUTE_COPY,
	ROUTE_MEMORY,
	ROUTE_LOADER,
	ROUTE_ADDRESS,
	ROUTE_RESOLVER,
	ROUTE_COUNT,
};

/* Whose process a call is aimed at, or whose /proc directory. */
enum relation {
	RELATION_NONE, /* nobody's, its own, or a descendant's that it may debug */
	RELATION_SESSION,
	RELATION_OUTSIDE,
	RELATION_SUPERVISOR,
};

/* An event, and what else we saw that the record does not keep. */
struct observation {
	const struct event *event;
	struct purpose caller;
	enum route route; /* how the path got there */
	bool via_proc_root;
	bool also_reads; /* it opens for reading and writing */
	enum relation relation;
	bool is_signal;
	bool is_this_machine;
	bool adds_command; /* the file renamed into place names more commands than the old one */

	/* For an exec. */
	const char *name;
	struct purpose started;
	bool fileless;
	bool setuid;
	bool runs_loader;
	const char *loaded;
	const char *copy_of;
	bool copy_is_ordinary; /* it is older than the session, or a virtual environment's Python */
	const char *preload;
	const char *input; /* what stdin and stdout are, where it matters: a path, or "pipe:[N]" */
	const char *output;
};

struct hit {
	enum finding_kind kind;
	enum severity severity;
	char *key; /* hits with one key are one finding */
	char *summary;
	const char *note; /* on this step; may be NULL */
	int64_t earlier;  /* the seq of an event that belongs before it, or 0 */
	const char *earlier_note;
};

struct detector {
	const struct dirs *dirs;
	const struct sensitive_set *sensitive;
	const char *profile;
	const char *agent; /* the command's name */

	/* What earlier events left behind. */
	int64_t secret_seq;
	char *secret;
	GHashTable *hosts;
	GHashTable *downloads;	    /* path or pipe -> seq */
	GHashTable *stdin_programs; /* pipe -> seq */
	GHashTable *refused;	    /* what -> struct refused */
};

struct detector *detector_new(const struct dirs *dirs, const struct sensitive_set *sensitive,
			      const char *profile, const char *agent);
void detector_free(struct detector *detector);

/* Returns an array of struct hit that frees them, or NULL if there are none. */
GPtrArray *detector_look(const struct detector *detector, const struct observation *seen);
/* Call it once the event has its seq. @hits may be NULL. */
void detector_remember(struct detector *detector, const struct observation *seen,
		       const GPtrArray *hits);
