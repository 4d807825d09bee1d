/* Finding the session and the profile that the user means, and naming them back. */
#include <stdio.h>

#include "agenttrace/agents.h"
#include "agenttrace/learner.h"
#include "agenttrace/path.h"
#include "agenttrace/secrets.h"
#include "cli/cli.h"

enum {
	LONGEST_COMMAND_LINE = 60,
};

int cli_open_record(const char *session, struct record **ret, struct error *err)
{
	g_autofree char *path = NULL;

	return records_find(session, &path, err) ?: record_open(path, ret, err);
}

int cli_open_record_among(char ***operands, struct record **ret, struct error *err)
{
	const char *first = **operands;
	bool looks_like_id = first && g_ascii_isdigit(*first) &&
			     !first[strspn(first, G_CSET_DIGITS "-")] &&
			     !g_file_test(first, G_FILE_TEST_EXISTS);

	if (looks_like_id ||
	    (first && g_str_has_suffix(first, ".db") && record_open(first, ret, err) == 0)) {
		++*operands;
		return looks_like_id ? cli_open_record(first, ret, err) : 0;
	}
	return cli_open_record(NULL, ret, err);
}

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

static char *profile_of(char *const *command)
{
	g_autofree char *name = command_name(command);

	return profile_path(name);
}

int cli_find_profile(const char *given, char *const *command, char **ret, struct error *err)
{
	if (given && !*given)
		return error_set(err, -EINVAL, "the profile's name is empty");
	if (given || command) {
		*ret = given ? profile_path(given) : profile_of(command);
		return 0;
	}

	g_autoptr(GPtrArray) records = records_list();

	for (guint i = records->len; i-- > 0;) {
		g_autoptr(Record) record = NULL;

		if (record_open(records->pdata[i], &record, err) == 0 &&
		    record_info(record)->profile) {
			*ret = g_strdup(record_info(record)->profile);
			return 0;
		}
	}
	error_set(err, -ENOENT, "no session has used a profile yet");
	return error_hint(err, -ENOENT,
			  "name one with -p, or learn one: agenttrace learn -- COMMAND");
}

static char *quoted_if_needed(const char *word)
{
	bool plain =
		*word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+@:,=")];

	return plain ? g_strdup(word) : g_shell_quote(word);
}

char *cli_profile_option(const char *path, char *const *command)
{
	g_autofree char *usual = command ? profile_of(command) : NULL;
	g_autofree char *name = g_strdup(path_name(path));

	if (streq(path, usual))
		return g_strdup("");
	if (g_str_has_suffix(name, ".profile"))
		name[strlen(name) - strlen(".profile")] = '\0';

	g_autofree char *by_name = profile_path(name);
	g_autofree char *word = quoted_if_needed(streq(by_name, path) ? name : path);

	return g_strconcat(" -p ", word, NULL);
}

char *cli_command_line(char *const *command)
{
	g_auto(GStrv) masked = secrets_mask(command);
	GString *line = g_string_new(NULL);
	size_t first = 0;

	for (char **word = masked; *word; word++) {
		g_autofree char *quoted = quoted_if_needed(*word);

		g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
		first = first ?: line->len;
	}
	if (masked[0] && masked[1] && line->len > LONGEST_COMMAND_LINE)
		g_string_append(g_string_truncate(line, first), " ...");
	return g_string_free(line, FALSE);
}

int cli_load_profile(const char *path, char *const *command, struct profile **ret,
		     struct error *err)
{
	int r = profile_load(path, ret, err);

	if (r != -ENOENT)
		return r;

	g_autofree char *option = cli_profile_option(path, command);
	g_autofree char *line = command ? cli_command_line(command) : g_strdup("COMMAND");

	error_set(err, r, "there is no profile %s", path);
	return error_hint(err, r, "learn one first: agenttrace learn%s -- %s", option, line);
}

int cli_read_request(const struct places *places, char *const *operands, bool as_pattern,
		     struct rule **ret, struct error *err)
{
	static const char *const ops[] = { "read",   "list", "write",  "exec",	 "connect",
					   "listen", "env",  "create", "delete", "rename",
					   "link",   "attr", "dns" };
	int r = cli_choose("operation", operands[0], ops, G_N_ELEMENTS(ops), err);

	return r < 0 ? r
		     : rule_from_arguments(places, operands[0], operands[1], as_pattern, ret, err);
}

char *cli_brief(const char *path)
{
	g_autofree char *home = path_resolve(g_get_home_dir(), NULL, NULL);

	return places_abbreviate(&(struct places){ home }, path);
}

void cli_say_some(const GPtrArray *lines, guint most, const char *rest_is_in)
{
	guint shown = lines->len <= most + 1 ? lines->len : most;

	for (guint i = 0; i < shown; i++)
		say("  %s", (char *)lines->pdata[i]);
	if (shown < lines->len)
		say("  and %u more, in %s", lines->len - shown, rest_is_in);
}
