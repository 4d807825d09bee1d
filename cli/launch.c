#include "agenttrace/learner/export.h"
#include "cli/cli.h"

static char *given_profile;
static char *project;
static char *format;
static char *rules;
static char *script;

static const GOptionEntry options[] = {
	OPTION_PROFILE(&given_profile),
	OPTION_PROJECT(&project),
	OPTION_TEXT("format", 'f', &format, "LAUNCHER", "bwrap (the default), podman or systemd"),
	OPTION_TEXT("rules", 0, &rules, "FILE",
		    "For exported scripts: take the profile's text from here"),
	OPTION_TEXT("script", 0, &script, "FILE",
		    "For exported scripts: warn if the command can write this"),
	{ 0 },
};

/* The profile's path still says whose private caches the command gets. */
static int read_rules(const char *path, struct profile **ret, struct error *err)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *text = NULL;

	if (!g_file_get_contents(rules, &text, NULL, &failure))
		return error_set(err, -EIO, "%s", failure->message);

	g_autofree char *name =
		script ? g_strconcat("the rules in ", script, NULL) : g_strdup(rules);
	int r = profile_parse(name, text, ret, err) ?: policy_check_profile(*ret, err);

	if (r == 0) {
		g_free((*ret)->path);
		(*ret)->path = g_strdup(path);
	}
	return r;
}

static int run(char **command)
{
	AUTO_DIRS struct dirs dirs = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_autofree char *path = NULL;
	struct error err;

	/* A script adds a "--" of its own. */
	command += script && streq(*command, "--");
	if (script && (!*command || **command == '-'))
		return cli_usage("give the command to run, as in: sh %s claude", script);
	if (!*command)
		return cli_usage("give the command to run, as in: agenttrace launch -- claude");
	if (dirs_find(project, &dirs, &err) < 0 ||
	    cli_find_profile(given_profile, command, &path, &err) < 0 ||
	    (rules ? read_rules(path, &profile, &err)
		   : cli_load_profile(path, &dirs, command, &profile, &err)) < 0)
		return cli_fail(&err);
	cli_warn_of_no_project(&dirs);

	int status =
		export_launch(&(struct export_request){ format ?: "bwrap", profile, &dirs, script },
			      command, &err);

	return status < 0 ? cli_fail(&err) : status;
}

const struct command command_launch = {
	.name = "launch",
	.operands = "-- COMMAND...",
	.summary = "Run a command under bwrap, podman or systemd, as an exported script does",
	.examples = "  agenttrace launch -- claude\n"
		    "  agenttrace launch -p build --format systemd -- make test",
	.options = options,
	.run = run,
	.most_operands = ANY_NUMBER,
	.runs_a_command = true,
};
