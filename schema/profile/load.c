/* A whole profile, read. */
#include <fcntl.h>
#include <sys/stat.h>

#include "agenttrace/common/dirs.h"
#include "agenttrace/schema/profile.h"
#include "schema/profile/lines.h"

char *profile_path(const char *name)
{
	if (strchr(name, '/'))
		return g_canonicalize_filename(name, NULL);

	g_autofree char *config = dirs_config_directory();

	return g_strconcat(config, "/profiles/", name,
			   g_str_has_suffix(name, ".profile") ? "" : ".profile", NULL);
}

char *profile_name(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	if (g_str_has_suffix(name, ".profile"))
		name[strlen(name) - strlen(".profile")] = '\0';

	g_autofree char *by_name = profile_path(name);

	return g_strdup(streq(by_name, path) ? name : path);
}

const char *lines_ending(const char *text)
{
	const char *end = strpbrk(text, "\r\n");

	return !end || *end == '\n' ? "\n" : end[1] == '\n' ? "\r\n" : "\r";
}

GPtrArray *lines_split(const char *text)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	while (*text) {
		size_t length = strcspn(text, "\r\n");

		g_ptr_array_add(lines, g_strndup(text, length));
		text += length;
		text += *text == '\r';
		text += *text == '\n';
	}
	return lines;
}

int lines_read_version(const char *line, struct error *err)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	guint64 version;

	if (lines_read_words(line, words, err) < 0 || !words->len ||
	    g_ascii_strcasecmp(words->pdata[0], "version") != 0)
		return 0;
	if (words->len == 2 &&
	    g_ascii_string_to_unsigned(words->pdata[1], 10, 1, PROFILE_VERSION, &version, NULL))
		return (int)version;
	error_set(err, -EINVAL, "this agenttrace reads only versions up to %d", PROFILE_VERSION);
	return error_hint(err, -EINVAL,
			  "write \"version %d\", or upgrade if a newer release wrote it",
			  PROFILE_VERSION);
}

static int parse_line(struct profile *profile, const char *line, int number, struct error *err)
{
	struct rule *rule = NULL;

	if (strlen(line) > PROFILE_MAX_LINE)
		return error_set(err, -E2BIG, "the line is longer than %d bytes", PROFILE_MAX_LINE);

	int r = lines_read_version(line, err) ?: rule_parse(line, &rule, err);

	if (!rule)
		return r;
	rule->line = number;
	g_ptr_array_add(profile->rules, rule);
	if (profile->rules->len <= PROFILE_MAX_RULES)
		return 0;
	error_set(err, -E2BIG, "more than %d rules", PROFILE_MAX_RULES);
	return error_hint(err, -E2BIG, "replace single files by their folder, as DIR/**");
}

static int check_shell_syntax(const struct profile *profile, const struct rule *rule,
			      struct error *err)
{
	g_autoptr(GPtrArray) readings = NULL;
	g_autofree char *literal = rule_format(rule);

	if (rule->deny)
		return rule_shell_readings(rule, &readings, err);
	if (profile->version < 2)
		return 0;
	error_set(err, -EINVAL, "an allowing rule has only stars, and no ?, [ ], { } or list");
	return error_hint(err, -EINVAL,
			  "write one rule for each path; or if that is its very name: %s", literal);
}

int profile_parse(const char *path, const char *text, struct profile **ret, struct error *err)
{
	g_autoptr(Profile) profile = g_new0(struct profile, 1);
	g_autoptr(GPtrArray) lines = lines_split(text);

	profile->path = g_strdup(path);
	profile->text = g_strdup(text);
	profile->rules = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
	for (guint i = 0; i < lines->len; i++) {
		int r = parse_line(profile, lines->pdata[i], (int)i + 1, err);

		if (r < 0)
			return error_prefix(err, r, "%s:%u: ", path, i + 1);
		profile->version = MAX(profile->version, r);
	}
	if (!profile->version) {
		error_set(err, -EINVAL, "%s:1: the profile does not give its version", path);
		return error_hint(err, -EINVAL, "start it with the line \"version %d\"",
				  PROFILE_VERSION);
	}
	FOR_EACH_PTR(const struct rule, rule, profile->rules)
		if (rule->has_shell_syntax && check_shell_syntax(profile, rule, err) < 0)
			return error_prefix(err, -EINVAL, "%s:%d: ", path, rule->line);
	*ret = g_steal_pointer(&profile);
	return 0;
}

int profile_load(const char *path, struct profile **ret, struct error *err)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *text = NULL;
	struct stat st;
	gsize length;

	if (stat(path, &st) < 0)
		return error_errno(err, -errno, "cannot read the profile %s", path);
	if (!S_ISREG(st.st_mode))
		return error_set(err, -EINVAL, "the profile %s is not a regular file", path);
	if (st.st_size > PROFILE_MAX_BYTES) {
		error_set(err, -EFBIG, "the profile %s is larger than %d MiB", path,
			  PROFILE_MAX_BYTES >> 20);
		return error_hint(err, -EFBIG, "replace single files by their folder, as DIR/**");
	}
	if (!g_file_get_contents(path, &text, &length, &failure))
		return error_set(err, -EIO, "%s", failure->message);
	if (strlen(text) != length) {
		error_set(err, -EINVAL, "%s:1: the profile holds NUL bytes, as UTF-16 does", path);
		return error_hint(err, -EINVAL, "save it as UTF-8");
	}
	return profile_parse(path, text, ret, err);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	g_ptr_array_unref(profile->rules);
	g_free(profile->text);
	g_free(profile->path);
	g_free(profile);
}
