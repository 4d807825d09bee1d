#include "agenttrace/forensics/watch.h"
#include "cli/cli.h"

enum {
	LOOK_MICROSECONDS = 20000,
};

static const GOptionEntry options[] = {
	{ 0 },
};

static int run(char **operands)
{
	g_autofree char *path = *operands ? NULL : watch_find_running();
	struct error err;

	/*
	 * A user at a terminal may start watch before the session, so as not to miss a question.
	 * Wait for it.
	 */
	if (!*operands && !path && isatty(STDOUT_FILENO)) {
		say("no session is running; waiting for the next");
		while (!(path = watch_find_running()))
			g_usleep(LOOK_MICROSECONDS);
	}
	if ((!path && records_find(*operands, &path, &err) < 0) || watch_session(path, &err) < 0)
		return cli_fail(&err);
	return 0;
}

const struct command command_watch = {
	.name = "watch",
	.operands = "[SESSION]",
	.summary = "Follow a running session, and answer its questions",
	.examples = "  agenttrace watch                  # in one terminal\n"
		    "  agenttrace run --ask -- claude    # in another",
	.options = options,
	.run = run,
	.most_operands = 1,
};
