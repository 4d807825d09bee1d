#include "agenttrace/forensics/watch.h"
#include "cli/cli.h"

enum {
	LOOK_MICROSECONDS = 20000,
};

static const GOptionEntry options[] = {
	{ 0 },
};

static bool is_running(const struct session_info *session)
{
	return session->running;
}

/* The path of the newest that @is_wanted, or NULL. */
static char *find(session_test *is_wanted, struct error *err)
{
	g_autoptr(Record) record = NULL;

	return cli_open_newest(is_wanted, true, &record, err) < 0 ? NULL
								  : g_strdup(record_path(record));
}

static int run(char **operands)
{
	struct error err;
	g_autofree char *path = *operands ? NULL : find(is_running, &err);

	/*
	 * A user at a terminal may start watch before the session, so as not to miss a question.
	 * Wait for it.
	 */
	if (!*operands && !path && isatty(STDOUT_FILENO)) {
		say("no session is running; waiting for the next");
		while (!(path = find(is_running, &err)))
			g_usleep(LOOK_MICROSECONDS);
	}
	if (*operands)
		records_find(*operands, &path, &err);
	else if (!path)
		path = find(NULL, &err);
	if (!path || watch_session(path, &err) < 0)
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
