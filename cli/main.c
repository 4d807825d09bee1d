#include <fcntl.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "agenttrace/policy/packs.h"
#include "cli/cli.h"

static const struct command *const commands[] = {
	&command_learn,	 &command_run,	  &command_report,   &command_allow,
	&command_why,	 &command_packs,  &command_watch,    &command_diff,
	&command_undo,	 &command_record, &command_sessions, &command_events,
	&command_export, &command_launch, &command_prune,    &command_doctor,
};

static const struct command *running;

int cli_fail(const struct error *err)
{
	error_print(err);
	return running && running->runs_a_command ? EXIT_TROUBLE : EXIT_ERROR;
}

int cli_usage(const char *format, ...)
{
	struct error err;
	va_list args;

	va_start(args, format);
	g_vsnprintf(err.message, sizeof(err.message), format, args);
	va_end(args);
	error_hint(&err, 0, "see `agenttrace %s%s--help`", running ? running->name : "",
		   running ? " " : "");
	return cli_fail(&err);
}

static int show_commands(FILE *out)
{
	fputs("Usage: agenttrace COMMAND [OPTION...]\n\n"
	      "Records what a command opens, runs and connects to, learns a profile from that,\n"
	      "and refuses the rest.\n\nCommands:\n",
	      out);
	FOR_EACH(command, commands)
		fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fputs("\nStart with: agenttrace learn -- claude\n"
	      "`agenttrace COMMAND --help` has each command's options and examples.\n",
	      out);
	return out == stdout ? 0 : EXIT_ERROR;
}

static int unknown_command(const char *word)
{
	const char *names[G_N_ELEMENTS(commands)];

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		names[i] = commands[i]->name;

	const char *meant = cli_suggest(word, names, G_N_ELEMENTS(names));

	if (meant)
		return cli_usage("unknown command \"%s\"; did you mean \"%s\"?", word, meant);
	return cli_usage("unknown command \"%s\"", word);
}

static int bad_option(const GError *failure)
{
	const char *word = strstr(failure->message, " --");
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *given = word ? g_strndup(word + 3, strcspn(word + 3, "=")) : NULL;

	for (const GOptionEntry *option = running->options; option->long_name; option++)
		g_ptr_array_add(names, (void *)option->long_name);

	const char *meant =
		given && failure->code == G_OPTION_ERROR_UNKNOWN_OPTION
			? cli_suggest(given, (const char *const *)names->pdata, names->len)
			: NULL;

	if (meant)
		return cli_usage("%s; did you mean --%s?", failure->message, meant);
	return cli_usage("%s", failure->message);
}

static int run_command(int argc, char **argv)
{
	g_autofree char *name = g_strconcat("agenttrace ", running->name, NULL);
	g_autofree char *examples = g_strconcat("Examples:\n", running->examples, NULL);
	g_autoptr(GOptionContext) context = g_option_context_new(running->operands);
	g_autoptr(GError) failure = NULL;
	struct error err;

	/*
	 * GLib gets only the words before "--", or it would act on a --help that is meant for the
	 * traced command.
	 */
	int ours = 1;

	while (ours < argc && !streq(argv[ours], "--"))
		ours++;

	g_autoptr(GPtrArray) operands = g_ptr_array_new();
	char **rest = argv + ours + (ours < argc);

	g_set_prgname(name);
	g_option_context_set_summary(context, running->summary);
	g_option_context_set_description(context, examples);
	g_option_context_set_strict_posix(context, running->runs_a_command);
	g_option_context_add_main_entries(context, running->options, NULL);
	if (!g_option_context_parse(context, &ours, &argv, &failure))
		return bad_option(failure);
	for (int i = 1; i < ours; i++)
		g_ptr_array_add(operands, argv[i]);
	/*
	 * If the traced command began before the "--", that is one of its arguments, so put it
	 * back.
	 */
	if (running->runs_a_command && operands->len && rest[-1] && streq(rest[-1], "--"))
		g_ptr_array_add(operands, "--");
	while (*rest)
		g_ptr_array_add(operands, *rest++);
	if (operands->len > (guint)running->most_operands)
		return cli_usage("unexpected argument \"%s\"",
				 (char *)operands->pdata[running->most_operands]);
	g_ptr_array_add(operands, NULL);
	if (packs_load_users(&err) < 0)
		return cli_fail(&err);
	return running->run((char **)operands->pdata);
}

/*
 * If 0, 1 or 2 is closed, a file that we open would take that number and be mistaken for a standard
 * stream. The stand-ins are close-on-exec, so the command still finds its streams closed.
 */
static void fill_closed_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_fd(&fd);
}

static const struct command *find_command(const char *name)
{
	FOR_EACH(command, commands)
		if (streq(name, (*command)->name))
			return *command;
	return NULL;
}

static int complete(char **words)
{
	if (words[0] && words[1] && find_command(words[0]))
		cli_complete(find_command(words[0]), words + 1);
	else if (!words[0] || !words[1] || streq(words[0], "help"))
		FOR_EACH(command, commands)
			puts((*command)->name);
	return 0;
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2)
		return show_commands(stderr);
	if (streq(argv[1], "--version"))
		return puts("agenttrace " VERSION) < 0;
	if (streq(argv[1], "--complete"))
		return complete(argv + 2);

	bool help = streq(argv[1], "--help") || streq(argv[1], "-h") || streq(argv[1], "help");

	if (help && argc == 2)
		return show_commands(stdout);
	running = find_command(argv[1 + help]);
	if (!running)
		return unknown_command(argv[1 + help]);
	return help ? run_command(2, (char *[]){ argv[2], "--help", NULL })
		    : run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	struct error err;

	fill_closed_streams();
	setlocale(LC_CTYPE, "");

	int status = dispatch(argc, argv);

	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	error_errno(&err, -errno, "cannot write the output");
	return cli_fail(&err);
}
