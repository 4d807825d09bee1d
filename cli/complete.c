/* What the shells' completions ask, so that they follow the option tables and cannot go stale. */
#include <stdio.h>

#include "agenttrace/forensics/report.h"
#include "agenttrace/learner/export.h"
#include "agenttrace/policy/packs.h"
#include "cli/cli.h"

static void offer(const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		puts(words[i]);
}

static void offer_names_in(const char *directory, const char *suffix)
{
	g_autoptr(GDir) dir = g_dir_open(directory, 0, NULL);

	/*
	 * The completion scripts pass these names through a shell, so offer none that it would
	 * expand.
	 */
	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (g_str_has_suffix(name, suffix) &&
		    !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")])
			printf("%.*s\n", (int)(strlen(name) - strlen(suffix)), name);
}

static void offer_sessions(void)
{
	g_autofree char *directory = records_directory();

	offer_names_in(directory, ".db");
}

static void offer_values(const struct command *command, const char *kind)
{
	g_autofree char *profile = profile_path("name");
	g_autofree char *profiles = g_path_get_dirname(profile);
	g_autofree char *formats = export_format_names();

	if (streq(kind, "PROFILE"))
		offer_names_in(profiles, ".profile");
	else if (streq(kind, "SESSION"))
		offer_sessions();
	else if (streq(kind, "FORMAT") && command == &command_report)
		offer(report_format_names, REPORT_FORMAT_COUNT);
	else if (streq(kind, "FORMAT"))
		puts(g_strdelimit(formats, ", ", '\n'));
	else if (streq(kind, "LAUNCHER"))
		puts("bwrap\npodman\nsystemd");
	else if (streq(kind, "SEVERITY"))
		offer(severity_names, SEVERITY_COUNT);
	else if (streq(kind, "OP,..."))
		offer(op_names, OP_COUNT);
	else if (streq(kind, "VERDICT,..."))
		offer(verdict_names, VERDICT_COUNT);
	else if (streq(kind, "WHEN"))
		puts("auto\nalways\nnever");
	else if (streq(kind, "FOLDER") || streq(kind, "FILE") || streq(kind, "GLOB"))
		puts(":files");
}

static const GOptionEntry *find_option(const struct command *command, const char *word)
{
	for (const GOptionEntry *option = command->options; *word == '-' && option->long_name;
	     option++)
		if (word[1] == '-' ? streq(word + 2, option->long_name)
				   : word[1] && word[1] == option->short_name && !word[2])
			return option;
	return NULL;
}

static void offer_packs(void)
{
	packs_load_users(&(struct error){ 0 });

	const GPtrArray *packs = packs_all();

	FOR_EACH_PTR(const struct pack, pack, packs)
		puts(pack->name);
}

static void offer_operands(const struct command *command, int operands, const char *previous)
{
	const char *form = command->operands ?: "";

	if (command->runs_a_command)
		puts(operands ? ":files" : ":commands");
	else if (strstr(form, "PACK") || (command == &command_allow && streq(previous, "use")))
		offer_packs();
	else if (command == &command_allow && streq(previous, "limit"))
		puts("memory\nprocesses");
	else if (strstr(form, "OP"))
		printf("%s\n%s",
		       operands ? ":files" : "read\nlist\nwrite\nexec\nconnect\nlisten\nenv",
		       command == &command_allow && !operands ? "use\ncredential\nlimit\n" : "");
	else if (strstr(form, "PATH"))
		puts(":files");
	else if (strstr(form, "SESSION") && !operands)
		offer_sessions();
}

void cli_complete(const struct command *command, char **words)
{
	bool options_ended = false, from = false;
	int operands = 0;

	for (; words[0] && words[1]; words++) {
		const GOptionEntry *option = options_ended ? NULL : find_option(command, *words);

		if (option && option->arg != G_OPTION_ARG_NONE && !words[2]) {
			offer_values(command, option->arg_description);
			return;
		}
		from |= streq(*words, "--from");
		operands += !option && !streq(*words, "--");
		options_ended |= streq(*words, "--") || (operands && command->runs_a_command);
		words += option && option->arg != G_OPTION_ARG_NONE;
	}
	if (*words && **words == '-' && !options_ended) {
		for (const GOptionEntry *option = command->options; option->long_name; option++)
			printf("--%s\n", option->long_name);
		puts("--help");
	} else if (from) {
		offer_sessions();
	} else {
		offer_operands(command, operands, words[-1]);
	}
}
