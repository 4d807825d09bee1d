#include <stdio.h>

#include "agenttrace/learner/export.h"
#include "cli/cli.h"

static char *given_profile;
static char *project;
static char *format;

static const GOptionEntry options[] = {
	OPTION_PROFILE(&given_profile),
	OPTION_PROJECT(&project),
	OPTION_TEXT("format", 'f', &format, "FORMAT", "The launcher to write for"),
	{ 0 },
};

static int run(char **operands)
{
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) out = g_string_new(NULL);
	AUTO_DIRS struct dirs dirs = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_autofree char *path = NULL;
	g_autofree char *names = export_format_names();
	g_autofree char *output = g_file_read_link("/proc/self/fd/1", NULL);
	struct error err;

	if (!format)
		return cli_usage("choose a format with --format: %s", names);
	if (dirs_find(project, &dirs, &err) < 0 ||
	    cli_find_profile(given_profile, NULL, &path, &err) < 0 ||
	    cli_load_profile(path, &dirs, NULL, &profile, &err) < 0 ||
	    export_profile(&(struct export_request){ format, profile, &dirs, output }, out,
			   warnings, &err) < 0)
		return cli_fail(&err);
	fwrite(out->str, 1, out->len, stdout);
	FOR_EACH_PTR(const char, warning, warnings)
		say("%s", warning);
	return 0;
}

const struct command command_export = {
	.name = "export",
	.summary = "Print a profile in the form that another launcher takes",
	.examples = "  agenttrace export -p claude --format bwrap > ~/claude-bwrap.sh\n"
		    "  sh ~/claude-bwrap.sh claude\n"
		    "  agenttrace export -p claude --format claude > ~/claude-sandbox.json\n"
		    "  claude --settings ~/claude-sandbox.json",
	.options = options,
	.run = run,
};
