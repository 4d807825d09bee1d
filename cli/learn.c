#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/policy/agents.h"
#include "cli/cli.h"

enum {
	MOST_ADDED_LINES = 30,
	MOST_LINES_OF_A_KIND = 6,
};

static char *profile;
static char *project;
static gboolean no_copies;
static gboolean from;
static gboolean exact;
static gboolean unconfined;

static const GOptionEntry options[] = {
	OPTION_PROFILE(&profile),
	OPTION_PROJECT(&project),
	OPTION_NO_COPIES(&no_copies),
	OPTION_FLAG("exact", 0, &exact, "Give an agent no toolchain that it did not use"),
	OPTION_FLAG("unconfined", 0, &unconfined, "Guard nothing: not even secrets"),
	OPTION_FLAG("from", 0, &from, "Learn from the sessions named, and run no command"),
	{ 0 },
};

static void tell_list(const char *heading, GPtrArray *words)
{
	g_ptr_array_add(words, NULL);

	g_autofree char *list = g_strjoinv(", ", (char **)words->pdata);

	if (*list)
		say("  %s: %s", heading, list);
}

static void tell_grants(const struct lesson *lesson)
{
	static const char *const headings[] = {
		[GRANT_PERSONAL] = "your own files",
		[GRANT_OTHER_PROJECT] = "other projects",
		[GRANT_NETWORK] = "the network",
	};

	tell_list("packs", lesson->grants[GRANT_PACK]);
	tell_list("hosts that they open", lesson->grants[GRANT_PACK_HOST]);
	for (enum grant_kind kind = GRANT_PERSONAL; kind < GRANT_KIND_COUNT; kind++) {
		if (lesson->grants[kind]->len)
			say("beyond the packs, %s:", headings[kind]);
		cli_say_some(lesson->grants[kind], MOST_LINES_OF_A_KIND, "the profile");
	}
}

static void tell_lesson(const struct lesson *lesson, const struct session_info *session,
			const char *path)
{
	g_autofree char *shown = cli_brief(path);

	if (lesson->is_new)
		say("wrote %s, with %u rule%s", shown, lesson->added->len,
		    text_plural(lesson->added->len));
	else if (!lesson->added->len)
		say("nothing to add to %s", shown);
	else
		say("added %u rule%s to %s:", lesson->added->len, text_plural(lesson->added->len),
		    shown);
	if (lesson->is_new)
		tell_grants(lesson);
	else
		cli_say_some(lesson->added, MOST_ADDED_LINES, "the profile");
	FOR_EACH_PTR(const char, secret, lesson->own_secrets)
		say("it keeps its own credential %s", secret);
	if (lesson->left_out->len)
		say("left out, as comments in the profile:");
	cli_say_some(lesson->left_out, MOST_LINES_OF_A_KIND, "the profile");
	if (!session->dirs.project)
		say("it started in a folder too wide to be $PROJECT, so files there got exact rules");
	if (session->gaps)
		say("the record has gaps, so rules may be missing");
	if (lesson->saw_sandbox)
		cli_warn_of_sandbox(session->command);
}

static int learn(struct record *record, const char *path, bool is_last)
{
	const struct session_info *session = record_info(record);
	AUTO_LESSON struct lesson lesson = { 0 };
	struct error err;

	if (learn_from(record, path, exact, &lesson, &err) < 0)
		return cli_fail(&err);
	tell_lesson(&lesson, session, path);

	g_autofree char *option = cli_profile_option(path, session->command);
	g_auto(GStrv) words = g_strdupv((char **)session->command);
	char **argument = *words ? (char **)command_word(words) + 1 : words;

	/* A first profile is often learned with --version, which is no use to run next. */
	if (streq(*argument, "--version") && !argument[1])
		g_clear_pointer(argument, g_free);

	g_autofree char *command = cli_command_line(words);

	if (is_last)
		say("next: agenttrace run%s -- %s", option, command);
	return 0;
}

/*
 * The profile is saved only after the command ends. Check first that it can be read and written, so
 * that the user does not run a whole session for nothing.
 */
static int check_profile(const char *path, const struct dirs *dirs, struct error *err)
{
	g_autoptr(ProfileEdit) edit = NULL;
	g_autoptr(Profile) existing = NULL;
	int r = cli_load_profile(path, dirs, NULL, &existing, err);

	return r < 0 && r != -ENOENT ? r : profile_edit_open(path, &edit, err);
}

static int learn_from_sessions(char **sessions)
{
	g_autofree char *path = NULL;
	int status = 0;

	do {
		g_autoptr(Record) record = NULL;
		struct error err;

		if (cli_open_record(*sessions, &record, &err) < 0)
			return cli_fail(&err);

		const struct session_info *info = record_info(record);

		if (!path && (cli_find_profile(profile, info->command, &path, &err) < 0 ||
			      check_profile(path, &info->dirs, &err) < 0))
			return cli_fail(&err);
		sessions += *sessions != NULL;
		status = learn(record, path, !*sessions);
	} while (status == 0 && *sessions);
	return status;
}

static void announce(const struct trace_options *trace)
{
	if (unconfined) {
		say("learning: %s is not confined, and can do whatever you can",
		    path_name(*trace->command));
		return;
	}
	say("learning: your secrets and start-up files are guarded, but %s is not confined, "
	    "so give it a task that you trust",
	    path_name(*trace->command));
	cli_say_withheld(trace->policy, "withheld");
}

static int run(char **command)
{
	AUTO_DIRS struct dirs dirs = { 0 };
	g_autoptr(Profile) assumed = NULL;
	g_autoptr(Record) record = NULL;
	g_autofree char *path = NULL;
	struct trace_outcome outcome;
	struct error err;

	if (from)
		return learn_from_sessions(command);
	if (!*command)
		return cli_usage("give the command to learn, as in: agenttrace learn -- claude");
	if (dirs_find(project, &dirs, &err) < 0 ||
	    cli_find_profile(profile, command, &path, &err) < 0 ||
	    check_profile(path, &dirs, &err) < 0 ||
	    learn_prepare(path, &dirs, command, &assumed, &err) < 0)
		return cli_fail(&err);

	g_autoptr(Policy) policy = unconfined ? NULL : policy_new(assumed, &dirs);
	struct trace_options trace = { unconfined ? TRACE_LEARN_UNCONFINED : TRACE_LEARN,
				       command,
				       &dirs,
				       path,
				       policy,
				       announce,
				       .keep_nothing = no_copies };

	if (policy)
		policy_open_up(policy);

	int status = cli_trace(&trace, &outcome, &record);

	if (status)
		return status;
	status = learn(record, path, true);
	cli_summarise(record, &outcome, 0);
	return status ?: trace_exit_status(&outcome);
}

const struct command command_learn = {
	.name = "learn",
	.operands = "-- COMMAND... | --from SESSION...",
	.summary = "Run a command with guards only, and create its profile or add to it",
	.examples = "  agenttrace learn -- claude\n"
		    "  agenttrace learn -p build -- make test\n"
		    "  agenttrace learn -p build --from 20270104-0915",
	.options = options,
	.run = run,
	.most_operands = ANY_NUMBER,
	.runs_a_command = true,
};
