/* Running a command under the monitor. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "agenttrace/tracer/mode.h"

struct trace_options {
	enum trace_mode mode;
	char **command;
	const struct dirs *dirs;
	const char *profile;   /* its path, for the record; may be NULL */
	struct policy *policy; /* from TRACE_LEARN on */
	void (*announce)(const struct trace_options *options); /* called just before it starts */
	int ask_seconds;   /* how long a question waits for `watch`; 0 to ask none */
	bool keep_nothing; /* no copies for diff and undo */
	int64_t room;	   /* what is left of the budget for those, in bytes */
};

struct trace_outcome {
	char *record;	  /* the record's path, to g_free(); NULL if the command did not start */
	int status;	  /* the command's, as wait(2) gives it */
	int leftovers;	  /* processes that outlived the command */
	pid_t helpers[5]; /* ours, reaped last so that their end costs no time */
};

/*
 * Runs the command, and returns when it has ended and the record has caught up. Until then this
 * process stands in for the command: it stops with it, and passes signals on to it.
 *
 * Returns 0, or one of our own exit statuses with @err set. In both cases @ret is filled in.
 */
int trace_command(const struct trace_options *options, struct trace_outcome *ret,
		  struct error *err);

/* Ends this process as the command ended: by the same signal, or with the same status. */
int trace_exit_status(const struct trace_outcome *outcome);

/*
 * What `run` would say to an open or an exec of @path, by putting such a call to the same judges.
 * If it is another file that no rule covers, such as a script's interpreter, *@ret_other is its
 * path, to g_free(). Returns false if @path leads to no file that could be judged.
 */
bool trace_explain(const struct policy *policy, enum rule_kind kind, const char *path,
		   struct decision *ret, char **ret_other);
