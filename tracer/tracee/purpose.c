#include "tracer/tracee/purpose.h"

static const char *const downloaders[] = { "curl", "wget",	   "wget2", "aria2c",
					   "axel", "fetch",	   "http",  "https",
					   "xh",   "lwp-download", NULL };

static const struct interpreter {
	const char *pattern;
	const char *inline_options; /* the letters after which the program is an argument */
} interpreters[] = {
	{ "sh", "c" },	  { "bash", "c" }, { "dash", "c" },	{ "zsh", "c" },
	{ "ksh", "c" },	  { "fish", "c" }, { "python*", "cm" }, { "perl", "eE" },
	{ "node", "ep" }, { "ruby", "e" }, { "php", "r" },
};

static void read_interpreter_arguments(const struct interpreter *interpreter, char *const *argv,
				       struct purpose *purpose)
{
	for (; *argv && **argv == '-' && (*argv)[1] && !streq(*argv, "-s"); argv++)
		if ((*argv)[1] == '-' ? streq(*argv, "--eval")
				      : strpbrk(*argv, interpreter->inline_options) != NULL)
			return;
	purpose->runs_stdin = !*argv || **argv == '-';
	purpose->script = purpose->runs_stdin ? NULL : g_strdup(*argv);
}

static bool sets_git_command(char *const *argv)
{
	static const char *const keys[] = {
		"core.hookspath*", "core.fsmonitor*", "core.sshcommand*", "core.pager*",
		"core.editor*",	   "alias.*",	      "filter.*",	  "credential*",
		"include*",	   "*.textconv",      "diff.external",	  "--template*"
	};

	for (; *argv; argv++) {
		g_autofree char *word = g_ascii_strdown(*argv, -1);

		/* git -c KEY=VALUE lasts only for that command. */
		if (streq(word, "-c") && argv[1]) {
			argv++;
			continue;
		}
		FOR_EACH(key, keys)
			if (g_pattern_match_simple(*key, word))
				return true;
	}
	return false;
}

struct purpose purpose_of(const char *name, char *const *argv)
{
	struct purpose purpose = { .downloads = g_strv_contains(downloaders, name) };

	if (!argv || !*argv)
		return purpose;
	purpose.sets_git_command = streq(name, "git") && sets_git_command(argv);
	FOR_EACH(interpreter, interpreters)
		if (g_pattern_match_simple(interpreter->pattern, name))
			read_interpreter_arguments(interpreter, argv + 1, &purpose);
	return purpose;
}
