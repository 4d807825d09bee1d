#include "agenttrace/forensics/listing.h"
#include "cli/cli.h"

static gboolean json;

static const GOptionEntry options[] = {
	OPTION_FLAG("json", 0, &json, "Print one JSON object a line"),
	{ 0 },
};

static int run(char **operands)
{
	return list_sessions(json) ? EXIT_ERROR : 0;
}

const struct command command_sessions = {
	.name = "sessions",
	.summary = "List the recorded sessions, oldest first",
	.examples = "  agenttrace sessions\n"
		    "  agenttrace sessions --json | jq -r .record",
	.options = options,
	.run = run,
};
