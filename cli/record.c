#include "cli/cli.h"

static char *project;
static gboolean no_copies;

static const GOptionEntry options[] = {
	OPTION_PROJECT(&project),
	OPTION_NO_COPIES(&no_copies),
	{ 0 },
};

static int run(char **command)
{
	AUTO_DIRS struct dirs dirs = { 0 };
	g_autoptr(Record) record = NULL;
	struct trace_outcome outcome;
	struct error err;

	if (!*command)
		return cli_usage("give the command to record, as in: agenttrace record -- make");
	if (dirs_find(project, &dirs, &err) < 0)
		return cli_fail(&err);

	int status = cli_trace(
		&(struct trace_options){ TRACE_RECORD, command, &dirs, .keep_nothing = no_copies },
		&outcome, &record);

	if (status)
		return status;
	cli_summarise(record, &outcome, 0);
	return trace_exit_status(&outcome);
}

const struct command command_record = {
	.name = "record",
	.operands = "-- COMMAND...",
	.summary = "Run a command unchanged, and record what it does",
	.examples = "  agenttrace record -- make test\n"
		    "  agenttrace events --op connect",
	.options = options,
	.run = run,
	.most_operands = ANY_NUMBER,
	.runs_a_command = true,
};
