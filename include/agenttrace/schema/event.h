/* What a record holds. The tracer fills these in, and the learner gets them back. */
#pragma once

#include "agenttrace/common/dirs.h"
#include "agenttrace/common/files.h"
#include "agenttrace/schema/need.h"

/* These numbers are stored: add at the end. */
enum op {
	OP_READ,
	OP_LIST,
	OP_WRITE,
	OP_CREATE,
	OP_DELETE,
	OP_RENAME,
	OP_LINK,
	OP_ATTR,
	OP_EXEC,
	OP_CONNECT,
	OP_LISTEN,
	OP_DNS,
	OP_OTHER,
	OP_COUNT,
};

enum event_verdict {
	VERDICT_ALLOW,
	VERDICT_DENY,
	VERDICT_WOULD_DENY,
	VERDICT_COUNT,
};

enum severity {
	SEVERITY_INFO,
	SEVERITY_LOW,
	SEVERITY_MEDIUM,
	SEVERITY_HIGH,
	SEVERITY_COUNT,
};

enum event_flag {
	EVENT_DIRECTORY = 1 << 0,     /* the path is, or becomes, a directory */
	EVENT_EXCLUSIVE = 1 << 1,     /* created only if new, as temporary files are */
	EVENT_INTERPRETER = 1 << 2,   /* opened by the kernel, to start a program */
	EVENT_NEEDS_NO_RULE = 1 << 3, /* O_PATH, the session's own pipe or server, a route probe */
	EVENT_FOREIGN = 1 << 4,	      /* exists only in the caller's own mount namespace */
	EVENT_FLAGGED = 1 << 5,	      /* part of a medium or high finding */
	EVENT_GAP = 1 << 6,	      /* we could not see the call's arguments */
	EVENT_SANDBOX = 1 << 7,	      /* a step in setting up a sandbox of its own */
	EVENT_SOCKET = 1 << 8,	      /* the path is a UNIX socket's */
	EVENT_REPLACES = 1 << 9,      /* a rename onto a name that exists */
	EVENT_REAL_RESULT =
		1 << 10,	/* the caller got this result from us; else it is a prediction */
	EVENT_MASKED = 1 << 11, /* the caller got a copy, with the file's secrets hidden */
	EVENT_PROBE = 1 << 12,	/* refused, but a pack says that its tool does well without */
};

enum {
	RESULT_UNKNOWN = -1,
};

extern const char *const op_names[OP_COUNT];
extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const severity_names[SEVERITY_COUNT];

/* The index of @name in one of those, or -1. */
int name_index(const char *const *names, int count, const char *name);

/* Strings are raw bytes, or NULL where they do not apply. Times are microseconds since 1970. */
struct event {
	int64_t seq;
	int64_t time;
	int64_t process; /* who called */
	int64_t program; /* what it was running; 0 before the command's first exec */
	int64_t started; /* for an exec, the program asked for */
	enum op op;
	enum event_verdict verdict;
	int result; /* 0, an errno, or RESULT_UNKNOWN */
	unsigned flags;
	int port;
	const char *call;
	const char *path;
	const char *raw_path;
	const char *new_path; /* where a rename or link leads */
	const char *links;    /* the symlinks followed, as text_join() writes them */
	const char *addr;
	const char *host;
	const char *detail;
	struct need missing; /* for a refusal, what a rule would have to allow, if one can */
	const char *reason;  /* for a refusal, the deny rule or the guard behind it, if any */

	int64_t sent, received; /* bytes that the relay carried; filled in by the reader only */

	/* Stored with the process and the program. */
	int pid;
	const char *exe;
	const char *name; /* never NULL */
};

struct process_row {
	int64_t id;
	int64_t parent; /* 0 if it is the command, or its parent was gone before we saw it */
	int pid;
};

enum start_state {
	START_UNKNOWN = -1, /* it made no call that we see before it ended */
	START_FAILED,
	START_SEEN,
};

struct program_row {
	int64_t id;
	int64_t process;
	int64_t parent; /* the program that asked for it */
	int64_t time;
	enum start_state state;
	const char *exe;
	const char *name; /* what people call it: npm, not node */
	char *const *argv;
	const char *output; /* the file that is its stdout, if the command itself started it */
	int pid;	    /* filled in by the reader only */
};

/* These numbers are stored. */
enum account_kind {
	ACCOUNT_PROMPT,
	ACCOUNT_CALL,
	ACCOUNT_RESULT,
	ACCOUNT_LOST, /* the transcript could not be read on from here */
	ACCOUNT_KIND_COUNT,
};

/* One entry of an agent's transcript. It is the agent's word, and may be false. */
struct account_row {
	enum account_kind kind;
	int64_t time;
	int64_t program; /* that writes the transcript */
	int64_t call;	 /* the same number in a call and its results */
	const char *tool;
	const char *text; /* the prompt, or the call's input */
	int status;	  /* of a command; -1 if there is none */
	int failed;
};

struct frame {
	const char *function; /* NULL if it has no symbol */
	const char *module;
	int64_t offset; /* from the function's start, or else from the module's */
};

struct finding_row {
	int64_t id;
	const char *rule;
	enum severity severity;
	const char *summary;
	const char *no_stack; /* why it has no stack, if it should have one */
};

/* An event that is evidence for a finding. */
struct evidence_row {
	int64_t finding;
	int64_t seq;
	const char *note;
};

/* These numbers are stored. */
enum change_flag {
	CHANGE_LINKED = 1 << 0, /* the file has other names */
	/* The rest are for the row after an edit. */
	CHANGE_SAME_CONTENT = 1 << 1, /* as before it, or as its source had */
	CHANGE_MIXED = 1 << 2,	      /* something outside the session changed it meanwhile */
	CHANGE_UNFINISHED = 1 << 3,   /* the session still had it open */
};

/*
 * A path in the project, just before or just after an edit: one change that the session made to it.
 * In format 1, all its changes to a path are one edit.
 */
struct change_row {
	int64_t id; /* the edit's */
	bool after;
	const char *path; /* from the project; empty if this row says that we lost track */
	struct file_state state;
	bool stored;	     /* its content lies beside the record */
	const char *why_not; /* if it should have */
	const char *hash;    /* of that content; NULL in format 1 */
	unsigned flags;

	/* These are in the row before. */
	int64_t time;
	int64_t process;
	int64_t program;
	int64_t source;	 /* the edit of the path from which a rename brings it, or 0 */
	int64_t part_of; /* the edit of a directory that takes it in or out of the project, or 0 */
};

struct session_info {
	char *id;
	char *mode; /* record, learn, run or dry-run */
	char **command;
	char *cwd;
	struct dirs dirs;
	char *profile; /* its path */
	char **secret_variables;
	char *kernel;
	int64_t began;
	int64_t ended; /* when the command did; 0 if it has not */
	int status;    /* as a shell would show it */
	bool keeps_copies;
	bool closed;

	/* Filled in by the reader only. */
	bool running;
	int64_t events;
	int64_t gaps;
	int findings[SEVERITY_COUNT];
};

void session_info_clear(struct session_info *info);

/*
 * What @event acted on, to g_free(): a path, "host:port", or what else it has. Paths are
 * abbreviated unless @dirs is NULL. The text is not yet escaped for a terminal.
 */
char *event_target(const struct dirs *dirs, const struct event *event);

/* The same after a verb: "read ~/notes". */
char *event_describe(const struct dirs *dirs, const struct event *event);

/* Whether the call took effect, as far as we can tell. */
static inline bool event_succeeded(const struct event *event)
{
	return event->verdict != VERDICT_DENY && event->result <= 0;
}

static inline bool op_changes_files(enum op op)
{
	return op >= OP_WRITE && op <= OP_ATTR;
}
