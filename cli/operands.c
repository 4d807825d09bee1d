/* Finding the session, the profile and the rule that the user means. */
#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/policy/agents.h"
#include "cli/cli.h"

int cli_open_record(const char *session, struct record **ret, struct error *err)
{
	g_autofree char *path = NULL;

	if (!session)
		return cli_open_newest(NULL, true, ret, err);
	return records_find(session, &path, err) ?: record_open(path, ret, err);
}

int cli_open_record_among(char ***operands, bool may_fall_back, struct record **ret,
			  struct error *err)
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
	return cli_open_newest(NULL, may_fall_back, ret, err);
}

static char *profile_of(char *const *command)
{
	g_autofree char *name = command_name(command);

	return profile_path(name);
}

static bool has_profile(const struct session_info *session)
{
	return session->profile;
}

int cli_find_profile(const char *given, char *const *command, char **ret, struct error *err)
{
	if (given && !*given)
		return error_set(err, -EINVAL, "the profile's name is empty");
	if (given || command) {
		*ret = given ? profile_path(given) : profile_of(command);
		return 0;
	}

	g_autoptr(Record) record = NULL;

	if (cli_open_newest(has_profile, true, &record, err) == 0) {
		*ret = g_strdup(record_info(record)->profile);
		return 0;
	}
	error_set(err, -ENOENT, "no session has used a profile yet");
	return error_hint(err, -ENOENT,
			  "name one with -p, or learn one: agenttrace learn -- COMMAND");
}

char *cli_profile_option(const char *path, char *const *command)
{
	g_autofree char *usual = command ? profile_of(command) : NULL;
	g_autofree char *name = profile_name(path);
	g_autofree char *word = text_shell_word(name);

	return streq(path, usual) ? g_strdup("") : g_strconcat(" -p ", word, NULL);
}

static void migrate(const char *path, const struct dirs *dirs)
{
	g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *copy = NULL;
	struct error err;

	if (profile_migrate(path, dirs, changes, &copy, &err) < 0) {
		say("%s is used as it is, as it cannot be brought up to version %d: %s", path,
		    PROFILE_VERSION, err.message);
	} else if (copy) {
		g_autofree char *shown = cli_brief(copy);

		say("the profile is now of version %d, and the old one is kept as %s:",
		    PROFILE_VERSION, shown);
		cli_say_some(changes, changes->len, "");
	}
}

static int load_up_to_date(const char *path, const struct dirs *dirs, struct profile **ret,
			   struct error *err)
{
	g_autoptr(Profile) profile = NULL;
	int r = profile_load(path, &profile, err);

	if (r == 0 && profile_needs_migration(profile)) {
		migrate(path, dirs);
		profile_free(g_steal_pointer(&profile));
		r = profile_load(path, &profile, err);
	}
	r = r ?: policy_check_profile(profile, err);
	if (r == 0)
		*ret = g_steal_pointer(&profile);
	return r;
}

int cli_load_profile(const char *path, const struct dirs *dirs, char *const *command,
		     struct profile **ret, struct error *err)
{
	int r = load_up_to_date(path, dirs, ret, err);

	if (r != -ENOENT)
		return r;

	g_autofree char *option = cli_profile_option(path, command);
	g_autofree char *line = command ? cli_command_line(command) : g_strdup("COMMAND");

	error_set(err, r, "there is no profile %s", path);
	return error_hint(err, r, "learn one first: agenttrace learn%s -- %s", option, line);
}

int cli_read_request(const struct dirs *dirs, char *const *operands, bool as_pattern,
		     struct rule **ret, struct error *err)
{
	static const char *const ops[] = { "read",   "list", "write",  "exec",	 "connect",
					   "listen", "env",  "create", "delete", "rename",
					   "link",   "attr", "dns",    "use",	 "credential" };
	int r = cli_choose("operation", operands[0], ops, G_N_ELEMENTS(ops), err);

	bool is_credential = streq(operands[0], "credential");

	if (r < 0)
		return r;
	if (is_credential != (operands[2] != NULL)) {
		error_set(err, -EINVAL,
			  is_credential ? "a credential takes a variable or a file, and then a host"
					: "an operation takes one target");
		return error_hint(
			err, -EINVAL, "%s",
			is_credential
				? "as in: agenttrace allow credential GH_TOKEN api.github.com:443"
				: "quote one that has spaces or stars");
	}
	return is_credential
		       ? credential_from_arguments(dirs, operands[1], operands[2], ret, err)
		       : rule_from_arguments(dirs, operands[0], operands[1], as_pattern, ret, err);
}
