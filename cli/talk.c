/* Asking the user, and putting commands and paths as they would type them. */
#include <stdio.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/secrets.h"
#include "cli/cli.h"

enum {
	LONGEST_COMMAND_LINE = 60,
};

bool cli_confirm(const char *question)
{
	g_autofree char *line = NULL;
	size_t size;

	fprintf(stderr, "%s [y/N] ", question);
	if (getline(&line, &size, stdin) < 0) {
		fputs("(no answer; --yes skips the question)\n", stderr);
		return false;
	}
	if (!isatty(STDIN_FILENO))
		fputc('\n', stderr);
	return g_ascii_tolower(*g_strstrip(line)) == 'y';
}

char *cli_command_line(char *const *command)
{
	g_auto(GStrv) masked = secrets_mask(command);
	GString *line = g_string_new(NULL);
	size_t first = 0;

	for (char **word = masked; *word; word++) {
		g_autofree char *quoted = text_shell_word(*word);

		g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
		first = first ?: line->len;
	}
	if (masked[0] && masked[1] && line->len > LONGEST_COMMAND_LINE)
		g_string_append(g_string_truncate(line, first), " ...");
	return g_string_free(line, FALSE);
}

char *cli_brief(const char *path)
{
	g_autofree char *home = path_resolve(g_get_home_dir(), NULL, NULL);

	return dirs_abbreviate(&(struct dirs){ home }, path);
}

void cli_say_some(const GPtrArray *lines, guint most, const char *rest_is_in)
{
	guint shown = lines->len <= most + 1 ? lines->len : most;

	for (guint i = 0; i < shown; i++)
		say("  %s", (char *)lines->pdata[i]);
	if (shown < lines->len)
		say("  and %u more, in %s", lines->len - shown, rest_is_in);
}
