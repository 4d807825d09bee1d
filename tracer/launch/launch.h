/*
 * Three processes take part. The foreground is the one that the user started: it stays in the
 * terminal's job and speaks to the user. Its child, the monitor, is the ancestor of everything
 * traced, and may outlive the foreground. The monitor's child is the command.
 */
#pragma once

#include <signal.h>

#include "agenttrace/schema/event.h"
#include "agenttrace/tracer/tracer.h"

/* What the foreground prepares for the monitor. */
struct launch {
	const struct trace_options *options;
	char *program; /* the command, as found on PATH */
	char *record;
	struct session_info info;
	int channel; /* between front and monitor; carries the two structs below */
	pid_t foreground;

	/* The foreground's signal state before we changed it, for the command. */
	sigset_t mask;
	struct sigaction on_child;
};

struct notice {
	enum {
		NOTICE_READY, /* the command starts when the foreground answers */
		NOTICE_STOPPED,
		NOTICE_CONTINUED,
		NOTICE_ENDED,
	} kind;
	int status;
	int leftovers;
	int trouble; /* one of our own exit statuses, explained by error; or 0 */
	struct error error;
};

struct order {
	int signal;
	bool to_job; /* the foreground's whole process group got it */
};

/* Starts the monitor, and stands in for the command. Returns as trace_command() does. */
int foreground_run(struct launch *launch, struct trace_outcome *ret, struct error *err);

/* The monitor's main function. */
G_NORETURN void supervise(struct launch *launch);

struct child {
	pid_t pid;
	int listener;
	int report; /* says why the exec failed, if it did */
};

/*
 * Starts the command's process under the filter, and under the Landlock ruleset @landlock unless it
 * is -1. Its exec is the first call that we are asked about.
 */
int spawn_command(const struct launch *launch, int landlock, struct child *ret, struct error *err);
/* After the child has ended: 0 if the command had started, else our exit status. */
int spawn_failure(const struct launch *launch, const struct child *child, struct error *err);

/*
 * Closes what we inherited, all of ours being close-on-exec, and points stdin and stdout at
 * nothing.
 */
void release_inherited_descriptors(void);
