#include "agenttrace/forensics/watch.h"
#include "cli/cli.h"

static gboolean web;

static const GOptionEntry options[] = {
	OPTION_FLAG("web", 0, &web, "Serve the report as a live page, and print its address"),
	{ 0 },
};

static int run(char **operands)
{
	g_autoptr(Record) record = NULL;
	struct error err;

	if (cli_open_running(*operands, &record, &err) < 0)
		return cli_fail(&err);

	g_autofree char *path = g_strdup(record_path(record));

	g_clear_pointer(&record, record_free);
	return (web ? watch_on_the_web : watch_session)(path, &err) < 0 ? cli_fail(&err) : 0;
}

const struct command command_watch = {
	.name = "watch",
	.operands = "[SESSION]",
	.summary = "Follow a running session, and answer its questions",
	.examples = "  agenttrace watch                  # in one terminal\n"
		    "  agenttrace run --ask -- claude    # in another\n"
		    "  agenttrace watch --web            # or in a browser",
	.options = options,
	.run = run,
	.most_operands = 1,
};
