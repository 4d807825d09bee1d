#include <inttypes.h>

#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"
#include "cli/cli.h"

enum {
	MOST_GROUPS = 20,
};

static char *given_profile;
static char *project;
static gboolean no_copies;
static gboolean dry_run;
static gboolean ask;
static int ask_seconds = 60;

static const GOptionEntry options[] = {
	OPTION_PROFILE(&given_profile),
	OPTION_PROJECT(&project),
	OPTION_NO_COPIES(&no_copies),
	OPTION_FLAG("dry-run", 'n', &dry_run, "Refuse nothing, and record what would be refused"),
	OPTION_FLAG("ask", 0, &ask, "Ask in `agenttrace watch` about what no rule covers"),
	{ "ask-timeout", 0, 0, G_OPTION_ARG_INT, &ask_seconds,
	  "Refuse after this long without an answer (60)", "SECONDS" },
	{ 0 },
};

static void announce(const struct trace_options *trace)
{
	g_auto(GStrv) names = policy_withheld_variables(trace->policy, environ);
	g_autofree char *list = g_strjoinv(", ", names);

	if (dry_run)
		say("dry run: the command is not confined");
	if (ask)
		say("questions go to `agenttrace watch` in another terminal; without it, they are refused");
	if (!trace->dirs->project)
		say("this folder is too wide to be $PROJECT, so those rules grant nothing; "
		    "start in a project, or give --project");
	if (*names)
		say("%s without an env rule: %s", dry_run ? "would be withheld" : "withheld", list);
}

static void list_refusals(const struct refusals *refusals, char *const *command)
{
	guint shown = MIN(refusals->groups->len, MOST_GROUPS);
	bool curable = false;

	if (!refusals->calls)
		return;
	say("%s %" PRId64 " call%s:", dry_run ? "would have refused" : "refused", refusals->calls,
	    text_plural(refusals->calls));
	for (guint i = 0; i < shown; i++) {
		const struct refusal *refusal = refusals->groups->pdata[i];
		g_autofree char *advice = refusal_advice(refusal);

		say("  %s%s (%s)", refusal->example, refusal->has_others ? " and others" : "",
		    refusal->who);
		say("      %s", advice);
		curable |= refusal->rule != NULL;
	}
	if (shown < refusals->groups->len)
		say("  and %u more kinds; see: agenttrace events --verdict deny,would-deny",
		    refusals->groups->len - shown);
	if (curable)
		say("to add some of these rules: agenttrace allow");
	if (refusals->saw_sandbox)
		cli_warn_of_sandbox(command);
}

static int run(char **command)
{
	AUTO_REFUSALS struct refusals refusals = { 0 };
	AUTO_DIRS struct dirs dirs = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_autoptr(Record) record = NULL;
	g_autofree char *path = NULL;
	struct trace_outcome outcome;
	struct error err;

	if (!*command)
		return cli_usage("give the command to run, as in: agenttrace run -- claude");
	if (ask && dry_run)
		return cli_usage(
			"a dry run refuses nothing, so it has nothing to ask: drop --ask or --dry-run");
	if (ask_seconds < 1 || ask_seconds > 86400)
		return cli_usage("--ask-timeout takes 1 to 86400 seconds");
	if (dirs_find(project, &dirs, &err) < 0 ||
	    cli_find_profile(given_profile, command, &path, &err) < 0 ||
	    cli_load_profile(path, &dirs, command, &profile, &err) < 0)
		return cli_fail(&err);

	g_autoptr(Policy) policy = policy_new(profile, &dirs);
	struct trace_options trace = { dry_run ? TRACE_DRY_RUN : TRACE_RUN,
				       command,
				       &dirs,
				       path,
				       policy,
				       announce,
				       ask ? ask_seconds : 0,
				       no_copies };
	int status = cli_trace(&trace, &outcome, &record);

	if (!record)
		return status;
	if (refusals_read(record, &refusals, &err) < 0)
		return cli_fail(&err);
	list_refusals(&refusals, command);
	cli_summarise(record, &outcome, refusals.probes);
	return status ?: trace_exit_status(&outcome);
}

const struct command command_run = {
	.name = "run",
	.operands = "-- COMMAND...",
	.summary = "Run a command under its profile, and refuse the rest",
	.examples = "  agenttrace run -- claude\n"
		    "  agenttrace run -p build --dry-run -- make test",
	.options = options,
	.run = run,
	.most_operands = ANY_NUMBER,
	.runs_a_command = true,
};
