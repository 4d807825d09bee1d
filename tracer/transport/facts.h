/* What the monitor saw of a call beyond its event. The recorder's rules read it; none is stored. */
#pragma once

#include "agenttrace/schema/review.h"

/*
 * What a program's name and arguments say that it is for. Its later calls are read in that light.
 */
struct purpose {
	bool name_is_genuine; /* it was installed under that name before the session */
	bool downloads;
	bool sets_git_command; /* git config, with a key whose value git runs */
	bool runs_stdin;       /* an interpreter that takes its program from stdin */
	char *script;	       /* an interpreter's program, as its arguments spell it */
};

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
	RELATION_AGENTTRACE,
};

/* One state of one file's content. */
struct file_version {
	uint64_t device;
	uint64_t inode;
	int64_t size;
	int64_t changed; /* its ctime, in nanoseconds */
};

struct facts {
	struct purpose caller;
	enum route route; /* how the path got there */
	enum relation relation;
	bool via_proc_root;
	bool also_reads; /* it opens for reading and writing */
	bool is_signal;
	bool is_this_machine;
	bool changes_mcp_settings;
	bool adds_command; /* the file renamed into place names more commands than the old one */

	enum review_outcome review;
	const char *review_text;

	/* For an exec. */
	bool fileless;
	bool setuid;
	bool runs_loader;
	bool predates_session; /* the program's file does */
	bool in_virtualenv;
	struct purpose started;
	struct file_version program; /* all 0 unless it is the user's own, and so could be a copy */
	const char *name;
	const char *loaded;
	const char *copy_of; /* filled in by the recorder */
	const char *preload;
	const char *input; /* what stdin and stdout are, where it matters: a path, or "pipe:[N]" */
	const char *output;
};
