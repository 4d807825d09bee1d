/*
 * Running a command under another launcher. An exported script only holds the profile's rules, and
 * comes here through `agenttrace launch`. So it finds the project, withholds variables and plans
 * its mounts with the same code as all else.
 */
#pragma once

#include <signal.h>

#include "learner/export/mount_list.h"

struct launch_plan {
	const struct export_model *model;
	struct mount_list *list; /* borrowed */
	GArray *mounts;		 /* the same, as struct mounts */
	char **command;
	char *here;
	char *name;    /* of the container or the unit */
	char *scratch; /* a directory of ours, which the command cannot see */
	/*
	 * The launcher runs outside the sandbox, so it must not get the command's PATH or caches,
	 * which sessions can write. Neither environment has the withheld variables.
	 */
	char **outer, **inner;
	bool is_preview; /* nothing is to be made, or run */

	/* The launcher's part fills these in. */
	GPtrArray *words; /* its command line, after its name */
	GArray *kept_fds; /* that it inherits */
	bool ignores_interrupts;
	bool takes_saves; /* the command inherits a filter from the launcher, so it can save
			     settings */
};

struct launcher {
	const char *program;
	const char *package;
	const char *program_variable; /* names another program; may be NULL */
	int (*prepare)(struct launch_plan *plan, const char *program, struct error *err);
	/* The command's process, or one that passes signals on to it. 0 if there is none yet. */
	pid_t (*find_command)(const struct launch_plan *plan, const char *program, pid_t launcher);
	bool hides_signals; /* its status does not say that a signal ended the command */
};

/* Returns the command's exit status, or -errno if the launcher was not started. */
int launch_command(const struct export_model *model, char **command, struct error *err);
/* The launcher's command line in this project, without variables. The array owns the words.
 * NULL, with @err set, if it could not start here. */
GPtrArray *launch_preview(const struct export_model *model, struct mount_list *list,
			  struct error *err);

/* attend.c: starts the launcher's @program, and stands in for it. The caller has blocked @signals.
 */
int launch_and_attend(struct launch_plan *plan, char *program, const sigset_t *signals,
		      const sigset_t *old_mask, struct error *err);

/* For the launchers' parts. */

#define PLAN_ADD(plan, ...) plan_add_words(plan, (const char *const[]){ __VA_ARGS__, NULL })
void plan_add_words(struct launch_plan *plan, const char *const *words);
void plan_add_format(struct launch_plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Whether the command can run the program at @path. */
bool plan_shows_program(const struct launch_plan *plan, const char *path);
/* Runs a short command with the launcher's environment. Returns its output, or NULL if it fails. */
char *plan_ask(const struct launch_plan *plan, const char *const *argv);

/* The same, where the output is a process id. 0 if it is none. */
pid_t plan_ask_for_pid(const struct launch_plan *plan, const char *const *argv);

/* script.c: the write function of every format that has a launcher. */
int script_write(const struct export_model *model, struct mount_list *mounts, GString *out,
		 struct error *err);
