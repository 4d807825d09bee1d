#include "agenttrace/forensics/listing.h"
#include "agenttrace/forensics/steps.h"
#include "cli/cli.h"

static gboolean json;
static char **ops;
static char **verdicts;
static char *path;
static char *process;
static char *step;
static char *since;
static char *until;
static gboolean follow;

static const GOptionEntry options[] = {
	OPTION_FLAG("json", 0, &json, "Print one JSON object a line"),
	OPTION_LIST("op", 0, &ops, "OP,...", "Only these: read, write, exec, connect and so on"),
	OPTION_LIST("verdict", 0, &verdicts, "VERDICT,...", "Only these: allow, deny, would-deny"),
	OPTION_TEXT("path", 0, &path, "GLOB",
		    "Only paths that match; a bare name matches anywhere"),
	OPTION_TEXT("process", 0, &process, "PID|NAME", "Only this process or program"),
	OPTION_STEP(&step, "Only this step of the report; 0 for what is in none"),
	OPTION_TEXT("since", 0, &since, "SECONDS", "Only from so long after the session's start"),
	OPTION_TEXT("until", 0, &until, "SECONDS", "Only up to so long after it"),
	OPTION_FLAG("follow", 'f', &follow, "Go on until the session ends"),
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

static int read_time(const char *option, const char *text, int64_t *ret, struct error *err)
{
	char *end = NULL;
	double seconds = text ? g_ascii_strtod(text, &end) : 0;

	if (!text)
		return 0;
	if (end == text || *end || !(seconds >= 0 && seconds < G_MAXINT)) {
		error_set(err, -EINVAL, "%s takes a number of seconds, and not \"%s\"", option,
			  text);
		return error_hint(err, -EINVAL,
				  "they count from the session's start, as in: %s 2.5", option);
	}
	*ret = (int64_t)(seconds * 2 * G_USEC_PER_SEC + 1) / 2;
	return 0;
}

/* Leaves both outputs alone without --step, and the number alone for step 0. */
static int read_step(struct record *record, struct steps **ret_steps, int *ret_number,
		     struct error *err)
{
	int r = step ? steps_read(record, ret_steps, err) : 0;

	if (r < 0 || !step || streq(step, "0"))
		return r;

	const struct step *found = steps_find(*ret_steps, step, err);

	if (!found)
		return -ENOENT;
	*ret_number = found->n;
	return 0;
}

static int run(char **operands)
{
	struct event_filter filter = { .process = process, .until = G_MAXINT64 };
	g_autoptr(Record) record = NULL;
	g_autoptr(Steps) steps = NULL;
	struct error err;

	if (follow && step)
		return cli_usage(
			"--follow cannot go with --step, as a step may be known only after its events");
	if (choose_all("op", ops, op_names, OP_COUNT, &filter.ops, &err) < 0 ||
	    choose_all("verdict", verdicts, verdict_names, VERDICT_COUNT, &filter.verdicts, &err) <
		    0 ||
	    read_time("--since", since, &filter.since, &err) < 0 ||
	    read_time("--until", until, &filter.until, &err) < 0 ||
	    (follow ? cli_open_running(*operands, &record, &err)
		    : cli_open_record(*operands, &record, &err)) < 0 ||
	    read_step(record, &steps, &filter.step, &err) < 0)
		return cli_fail(&err);

	g_autofree char *glob = path ? absolute_glob(&record_info(record)->dirs) : NULL;
	g_autofree char *file = g_strdup(record_path(record));

	filter.glob = glob;
	filter.steps = steps;
	if (follow)
		g_clear_pointer(&record, record_free);
	if (follow ? follow_events(file, &filter, json, &err) < 0 ||
			     record_open(file, &record, &err) < 0
		   : list_events(record, &filter, json, &err) < 0)
		return cli_fail(&err);
	if (!record_info(record)->closed)
		say("this record is %s", record_info(record)->running
						 ? "still being written"
						 : "incomplete: it was never closed");
	return 0;
}

const struct command command_events = {
	.name = "events",
	.operands = "[SESSION]",
	.summary = "List a session's events",
	.examples = "  agenttrace events --op exec,connect\n"
		    "  agenttrace events --path '~/.ssh/**' --json\n"
		    "  agenttrace events --follow --json | logger -t agenttrace",
	.options = options,
	.run = run,
	.most_operands = 1,
};
