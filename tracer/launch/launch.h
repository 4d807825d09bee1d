/*
 * Starting a session. The foreground is the process that the user started. It forks the recorder,
 * the relay and a launcher. The launcher starts the command under the filter, and then becomes the
 * monitor by an exec: so the monitor is the command's parent, and has none of its memory.
 */
#pragma once

#include <signal.h>

#include "agenttrace/common/helpers.h"
#include "agenttrace/tracer/tracer.h"
#include "tracer/launch/limits.h"
#include "tracer/launch/network.h"

struct launch {
	const struct trace_options *options;
	char *program;		     /* the command, as found on PATH */
	char **environment;	     /* the command's */
	char *helpers[HELPER_COUNT]; /* their paths */
	char *record;
	struct session_info info;
	struct network network;
	struct limited limited;
	pid_t pids[OUR_PROCESS_COUNT];
	int channels[PROCESS_MONITOR]; /* the monitor's ends */

	/* The foreground's signal state before we changed it, for the command. */
	sigset_t mask;
	struct sigaction on_child;
};

/* foreground.c: starts the rest, and stands in for the command. Returns as trace_command() does. */
int foreground_run(struct launch *launch, struct trace_outcome *ret, struct error *err);

/*
 * history.c: notes which commits the project has, and says so with one byte on @channel. It becomes
 * the reader of git's history only if the recorder has a question, as few sessions need that.
 */
G_NORETURN void history_stand_by(const struct launch *launch, int channel);

/* launcher.c: its main function. */
G_NORETURN void launcher_main(struct launch *launch);

struct child {
	pid_t pid;
	int listener;
	int exec_error; /* a pipe that gets an errno if the exec fails */
};

/*
 * spawn.c: starts the command's process under the filter, and under the Landlock @ruleset unless
 * that is -1. Its exec is the first call that the monitor is asked about.
 */
int spawn_command(const struct launch *launch, int ruleset, struct child *ret, struct error *err);
