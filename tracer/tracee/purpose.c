#include "tracer/tracee/purpose.h"

#include <fnmatch.h>

/* If @name has @role, what follows its pattern and a colon, which may be nothing. Else NULL. */
static const char *find_role(char *const *roles, const char *role, const char *name)
{
	for (; roles && *roles; roles++) {
		if (!g_str_has_prefix(*roles, role))
			continue;

		const char *start = strchr(*roles, '=') + 1, *end = strchrnul(start, ':');
		g_autofree char *pattern = g_strndup(start, (size_t)(end - start));

		if (fnmatch(pattern, name, 0) == 0)
			return end + (*end == ':');
	}
	return NULL;
}

/* @inline_options are the letters after which the program is an argument. */
static void read_interpreter_arguments(const char *inline_options, char *const *argv,
				       struct purpose *purpose)
{
	for (; *argv && **argv == '-' && (*argv)[1] && !streq(*argv, "-s"); argv++)
		if ((*argv)[1] == '-' ? streq(*argv, "--eval")
				      : strpbrk(*argv, inline_options) != NULL)
			return;
	purpose->runs_stdin = !*argv || **argv == '-';
	purpose->script = purpose->runs_stdin ? NULL : g_strdup(*argv);
}

static bool sets_git_command(char *const *roles, char *const *argv)
{
	for (; *argv; argv++) {
		g_autofree char *word = g_ascii_strdown(*argv, -1);

		/* git -c KEY=VALUE lasts only for that command. */
		if (streq(word, "-c") && argv[1])
			argv++;
		else if (find_role(roles, "git-command=", word))
			return true;
	}
	return false;
}

struct purpose purpose_of(char *const *roles, const char *name, char *const *argv)
{
	struct purpose purpose = { .downloads = find_role(roles, "downloader=", name),
				   .checks_out = find_role(roles, "checks-out=", name),
				   .builds_sandbox = find_role(roles, "sandboxer=", name),
				   .renews_hooks = find_role(roles, "renews-hooks=", name) };
	const char *inline_options = find_role(roles, "interpreter=", name);

	if (!argv || !*argv)
		return purpose;
	purpose.sets_git_command = streq(name, "git") && sets_git_command(roles, argv);
	if (inline_options)
		read_interpreter_arguments(inline_options, argv + 1, &purpose);
	return purpose;
}
