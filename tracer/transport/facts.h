/* What the monitor saw of a call beyond its event. The recorder's rules read it; none is stored. */
#pragma once

#include "agenttrace/policy/probes.h"
#include "agenttrace/schema/review.h"

/*
 * What a program's name and arguments say that it is for. Its later calls are read in that light.
 */
struct purpose {
	bool name_is_genuine; /* it was installed under that name before the session */
	bool downloads;
	bool checks_out;       /* it is git */
	bool renews_hooks;     /* by removing each first */
	bool builds_sandbox;   /* it makes empty files and directories, to mount on */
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

/* What a file is, by where it lies. decode/parts.h finds all but PART_SETTINGS. */
enum part_kind {
	PART_NONE,
	PART_HOOK,
	PART_STATUS_HOOK, /* `git status` runs it */
	PART_REMOTE,	  /* the old way to give a remote its URL */
	PART_SYMLINK,	  /* git would write through it */
	PART_DRAFT,	  /* of a configuration or an index */
	PART_SETTINGS,	  /* an agent's, in some directory, being replaced */

	/* These are judged by their content. */
	PART_CONFIG,
	PART_INDEX,
	PART_GIT_FILE, /* from here on they hold only a path or a few */
	PART_COMMONDIR,
	PART_WORKTREE, /* where a linked one is */
	PART_ALTERNATES,
	PART_KIND_COUNT,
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
	enum probe_kind probe; /* for a refusal that its program most likely does well without */
	const char *stray;     /* the credential whose placeholder it sends to another host */
	bool adds_command; /* the file renamed into place names more commands than the old one */

	const char *runs_later; /* what the file is, if the monitor knows more than the packs */
	bool is_judged_later;	/* by its content: when it is closed, or when the session ends */
	bool brings_more;  /* runs_later is then about another file, which comes with the call */
	bool is_no_change; /* it sets the mode that the file has, or a time */
	enum part_kind part;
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
