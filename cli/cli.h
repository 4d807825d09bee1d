/* What the commands share. Each command is a file with its options, and little else. */
#pragma once

#include "agenttrace/policy/project.h"
#include "agenttrace/schema/record.h"
#include "agenttrace/tracer/tracer.h"

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	const char *examples;
	const GOptionEntry *options;
	int (*run)(char **operands); /* returns the exit status */
	int most_operands;
	bool runs_a_command; /* options end at the first operand, and failures are 125 */
};

enum {
	ANY_NUMBER = G_MAXINT,
	EXIT_ERROR = 2, /* of the commands that run nothing; 1 is an answer, as with grep */
};

extern const struct command command_record, command_learn, command_run, command_report, command_why,
	command_allow, command_watch, command_diff, command_undo, command_prune, command_doctor,
	command_sessions, command_events, command_export, command_launch, command_packs;

/* clang-format off */
#define OPTION_FLAG(name, letter, variable, help) \
	{ name, letter, 0, G_OPTION_ARG_NONE, variable, help }
#define OPTION_TEXT(name, letter, variable, value, help) \
	{ name, letter, 0, G_OPTION_ARG_FILENAME, variable, help, value }
#define OPTION_LIST(name, letter, variable, value, help) \
	{ name, letter, 0, G_OPTION_ARG_FILENAME_ARRAY, variable, help, value }
#define OPTION_PROFILE(variable) \
	OPTION_TEXT("profile", 'p', variable, "PROFILE", "The profile: a name, or a path with a /")
#define OPTION_PROJECT(variable) \
	OPTION_TEXT("project", 0, variable, "FOLDER", "What $PROJECT stands for")
#define OPTION_STEP(variable, help) \
	OPTION_TEXT("step", 0, variable, "N", help)
#define OPTION_NO_COPIES(variable) \
	OPTION_FLAG("no-copies", 0, variable, "Keep no copies for diff and undo")
/* clang-format on */

/* These print the failure, and return the running command's status for one. */
int cli_fail(const struct error *err);
int cli_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The one of @known that @word is probably a slip for, or NULL. */
const char *cli_suggest(const char *word, const char *const *known, size_t count);
/* The index of @word in @names. Returns -EINVAL with an error that lists them. */
int cli_choose(const char *what, const char *word, const char *const *names, int count,
	       struct error *err);

/* Prints what could stand for the last of @words, which follow the command's name. */
void cli_complete(const struct command *command, char **words);

/* operands.c */
int cli_open_record(const char *session, struct record **ret, struct error *err);
/* The same where the first operand may be a session, and else is a path. Moves past a session. */
int cli_open_record_among(char ***operands, bool may_fall_back, struct record **ret,
			  struct error *err);

typedef bool session_test(const struct session_info *session);
/*
 * The newest session of this project that @is_wanted, which may be NULL. With @may_fall_back and no
 * such session, the newest of any project.
 */
int cli_open_newest(session_test *is_wanted, bool may_fall_back, struct record **ret,
		    struct error *err);
/*
 * @session, or else the newest that is running. If none is, a user at a terminal waits for the
 * next, and others get the newest.
 */
int cli_open_running(const char *session, struct record **ret, struct error *err);
/* The path of the profile @given, or else of @command's, or else of the newest session's. */
int cli_find_profile(const char *given, char *const *command, char **ret, struct error *err);
/* Like profile_load(), but says how to get a profile that is missing, and migrates an old one. */
int cli_load_profile(const char *path, const struct dirs *dirs, char *const *command,
		     struct profile **ret, struct error *err);
/* " -p NAME", or nothing if @path is what @command would use anyway. */
char *cli_profile_option(const char *path, char *const *command);
/* The rule for the operands OP and TARGET. */
int cli_read_request(const struct dirs *dirs, char *const *operands, bool as_pattern,
		     struct rule **ret, struct error *err);

/* budget.c: the disk that records and copies take. */
/* Sets *@ret to the bytes that are left of the budget. */
int cli_budget_room(int64_t *ret, struct error *err);
/* Adds @record to the count. Names what could not be kept, and warns when the budget is near. */
void cli_budget_report(struct record *record);

/* talk.c */
/* Asks on stderr, and reads the answer from stdin. No answer is no. */
bool cli_confirm(const char *question);
/* @command as a user could paste it, shortened if it is long. */
char *cli_command_line(char *const *command);
/* @path with ~ for the home directory. */
char *cli_brief(const char *path);
/* Says the first few of @lines, indented. */
void cli_say_some(const GPtrArray *lines, guint most, const char *rest_is_in);

/* summary.c: what record, learn and run say when the command has ended. */
/*
 * Runs the command, and opens its record if it can. Returns 0, or our status once it has said why.
 */
int cli_trace(const struct trace_options *options, struct trace_outcome *outcome,
	      struct record **ret);
void cli_summarise(struct record *record, const struct trace_outcome *outcome, int64_t probes);
/* Names the variables that the command does not get, if any. */
void cli_say_withheld(const struct policy *policy, const char *verb);
void cli_warn_of_no_project(const struct dirs *dirs);
void cli_warn_of_sandbox(char *const *command);
