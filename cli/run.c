#include <inttypes.h>

#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/policy/agents.h"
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
	if (dry_run)
		say("dry run: the command is not confined");
	if (ask)
		say("questions go to `agenttrace watch` or `watch --web` in another terminal; without it, they are refused");
	cli_warn_of_no_project(trace->dirs);
	cli_say_withheld(trace->policy, dry_run ? "would be withheld" : "withheld");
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

/* A known agent's packs are nearly all that it needs, so it is enough to see it start. */
static int offer_first_profile(char *path, char *const *command, struct error *err)
{
	g_autofree char *name = command_name(command);

	if (!agent_find(name) || g_file_test(path, G_FILE_TEST_EXISTS))
		return 0;

	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *question = g_strdup_printf(
		"There is no profile yet. Start one from its packs, by learning `%s --version`?",
		name);

	for (char *const *word = command; word <= command_word(command); word++)
		g_strv_builder_add(words, *word);
	g_strv_builder_add(words, "--version");

	g_auto(GStrv) start = g_strv_builder_end(words);
	g_autofree char *line = cli_command_line(start);
	g_autofree char *option = cli_profile_option(path, command);

	/* Anything else on stdin is meant for the agent. */
	if (!isatty(STDIN_FILENO) || !cli_confirm(question)) {
		error_set(err, -ENOENT, "there is no profile %s", path);
		return error_hint(err, -ENOENT,
				  "start one from its packs: agenttrace learn%s -- %s", option,
				  line);
	}
	g_strv_builder_addv(words,
			    (const char *[]){ "/proc/self/exe", "learn", "-p", path, "--", NULL });
	g_strv_builder_addv(words, (const char **)start);

	g_auto(GStrv) learning = g_strv_builder_end(words);

	g_spawn_sync(NULL, learning, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL, NULL,
		     NULL);
	return 0;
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
	    offer_first_profile(path, command, &err) < 0 ||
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
