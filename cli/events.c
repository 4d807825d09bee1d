#include "agenttrace/forensics/listing.h"
#include "cli/cli.h"

static gboolean json;
static char **ops;
static char **verdicts;
static char *path;
static char *process;

static const GOptionEntry options[] = {
	OPTION_FLAG("json", 0, &json, "Print one JSON object a line"),
	OPTION_LIST("op", 0, &ops, "OP,...", "Only these: read, write, exec, connect and so on"),
	OPTION_LIST("verdict", 0, &verdicts, "VERDICT,...", "Only these: allow, deny, would-deny"),
	OPTION_TEXT("path", 0, &path, "GLOB",
		    "Only paths that match; a bare name matches anywhere"),
	OPTION_TEXT("process", 0, &process, "PID|NAME", "Only this process or program"),
	{ 0 },
};

static int choose_all(const char *what, char **lists, const char *const *names, int count,
		      unsigned *ret, struct error *err)
{
	g_autofree char *joined = lists ? g_strjoinv(",", lists) : NULL;

	for (char *rest = joined, *word; (word = strsep(&rest, ","));) {
		int index = cli_choose(what, word, names, count, err);

		if (index < 0)
			return index;
		*ret |= 1U << index;
	}
	return 0;
}

static char *absolute_glob(const struct dirs *dirs)
{
	if (*path == '/' || *path == '~' || g_str_has_prefix(path, "$PROJECT"))
		return dirs_expand(dirs, path) ?: g_strdup("/dev/null/no project");
	return g_strconcat("/**/", path, NULL);
}

static int run(char **operands)
{
	struct event_filter filter = { .process = process };
	g_autoptr(Record) record = NULL;
	struct error err;

	if (choose_all("op", ops, op_names, OP_COUNT, &filter.ops, &err) < 0 ||
	    choose_all("verdict", verdicts, verdict_names, VERDICT_COUNT, &filter.verdicts, &err) <
		    0 ||
	    cli_open_record(*operands, &record, &err) < 0)
		return cli_fail(&err);

	const struct session_info *info = record_info(record);
	g_autofree char *glob = path ? absolute_glob(&info->dirs) : NULL;

	filter.glob = glob;
	if (list_events(record, &filter, json, &err) < 0)
		return cli_fail(&err);
	if (!info->closed)
		say("this record is %s",
		    info->running ? "still being written" : "incomplete: it was never closed");
	return 0;
}

const struct command command_events = {
	.name = "events",
	.operands = "[SESSION]",
	.summary = "List a session's events",
	.examples = "  agenttrace events --op exec,connect\n"
		    "  agenttrace events --path '~/.ssh/**' --json",
	.options = options,
	.run = run,
	.most_operands = 1,
};
