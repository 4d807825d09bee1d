/* Finding the mistakes in a pack's lines that would otherwise make one do nothing, silently. */
#include "agenttrace/common/glob.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"

static int check_choice(const char *word, const char *choices, struct error *err)
{
	g_auto(GStrv) known = g_strsplit(choices, ", ", -1);

	if (g_strv_contains((const char *const *)known, word))
		return 0;
	error_set(err, -EINVAL, "\"%s\" has no meaning here", word);
	return error_hint(err, -EINVAL, "choose one of: %s", choices);
}

static int check_regex(const char *pattern, struct error *err)
{
	g_autoptr(GError) failure = NULL;
	g_autoptr(GRegex) regex = packs_regex(pattern, &failure);

	return regex ? 0 : error_set(err, -EINVAL, "%s", failure->message);
}

static int check_path(const char *pattern, enum rule_kind kind, struct error *err)
{
	g_autofree char *first = g_strndup(pattern, strcspn(pattern, "/"));
	bool has_variable = *first == '$' && !streq(first, "$SCRATCH");
	g_autofree char *plain =
		g_strconcat(has_variable ? "~" : first, pattern + strlen(first), NULL);
	g_autoptr(Rule) rule = NULL;

	if (has_variable && !places_knows(first + 1)) {
		error_set(err, -EINVAL, "no pack says what %s is", first);
		return error_hint(err, -EINVAL, "add a line like: where %s ~/.tool", first + 1);
	}
	if (!*plain || !strchr("/~$", *plain)) {
		error_set(err, -EINVAL, "%s is not an absolute path", pattern);
		return error_hint(err, -EINVAL, "start it with /, ~ or a variable");
	}
	if (rule_new(kind, false, plain, &rule, err) < 0)
		return -EINVAL;
	if (streq(rule->pattern, plain))
		return 0;
	return error_set(err, -EINVAL, "%s has a doubled or a closing slash, or a \".\"", pattern);
}

static int check_paths(char *const *patterns, struct error *err)
{
	for (; *patterns; patterns++)
		if (check_path(*patterns, RULE_READ, err) < 0)
			return -EINVAL;
	return 0;
}

static int check_target(const char *keyword, const char *target, struct error *err)
{
	g_autoptr(Rule) rule = NULL;
	enum rule_kind kind = RULE_WRITE; /* for "overwrite" and "link" */

	rule_kind_from_name(keyword, &kind);
	if (kind <= RULE_EXEC)
		return check_path(target, kind, err);
	if (g_str_has_prefix(target, "unix:") && target[strlen("unix:")] != '@')
		return check_path(target + strlen("unix:"), RULE_READ, err);
	return rule_new(kind, false, target, &rule, err);
}

static int check_setting(char *const *words, struct error *err)
{
	g_autoptr(GRegex) regex = packs_regex("\\$\\K\\w+", NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	if (!g_regex_match_simple("^[A-Za-z_]\\w*\\z", words[1], G_REGEX_RAW, 0))
		return error_set(err, -EINVAL, "%s is not a variable's name", words[1]);
	if (streq(*words, "append") && (!*words[2] || !strchr(" :,", *words[2])))
		return error_set(err, -EINVAL, "start the text with a separator: a space, : or ,");
	packs_add_matches(regex, words[2], names);
	FOR_EACH_PTR(const char, name, names)
		if (!places_knows(name))
			return error_set(err, -EINVAL, "no pack says what $%s is", name);
	return 0;
}

static int check_registry(char *const *words, struct error *err)
{
	if (check_choice(words[2], "variable, file, ask, default", err) < 0)
		return -EINVAL;
	if (streq(words[2], "variable") || streq(words[2], "default"))
		return 0;
	if (!words[4])
		return error_set(err, -EINVAL, "\"%s\" takes a regular expression, and then more",
				 words[2]);
	return check_regex(words[3], err)
		       ?: (streq(words[2], "file") ? check_paths(words + 4, err) : 0);
}

static int check_format(const char *format, struct error *err)
{
	return check_choice(format ?: "", "git-config, json, toml, lines", err);
}

static int check_commands_in(const char *format, struct error *err)
{
	if (packs_commands_in(format))
		return 0;
	return error_set(err, -EINVAL, "no \"commands\" line is for the format %s", format);
}

static int check_saves(char *const *words, struct error *err)
{
	if (glob_is_tree(words[1]) || !*words[4] || strchr(words[4] + 1, '/'))
		return error_set(err, -EINVAL, "name a file, and what its draft adds to that name");
	return check_path(words[1], RULE_WRITE, err) ?: check_format(words[3], err);
}

static int check_fact(const struct fact *fact, struct error *err)
{
	char *const *words = fact->words;
	int r = 0;

	switch (fact->kind) {
	case FACT_USE:
		for (char *const *name = words + 1; r == 0 && *name; name++)
			r = packs_check_name(*name, err);
		return r;
	case FACT_RULE:
		for (char *const *target = words + 1; r == 0 && *target; target++)
			r = check_target(*words, *target, err);
		return r;
	case FACT_TOKEN:
		for (char *const *target = words + 2; r == 0 && *target; target++)
			r = **target == '$' ? 0 : check_target("connect", *target, err);
		return r;
	case FACT_PROBE:
		return check_choice(
			       words[1],
			       "read, list, write, overwrite, link, exec, connect, listen, call",
			       err)
			       ?: (streq(words[1], "call") ? 0
							   : check_target(words[1], words[2], err));
	case FACT_LINK:
		if (!g_str_has_prefix(words[1], "$CACHE/"))
			return error_set(err, -EINVAL, "a link can be made only in $CACHE");
		return check_paths(words + 1, err);
	case FACT_LINKABLE:
	case FACT_NO_LINKS:
	case FACT_UNCHECKED:
	case FACT_PUBLIC:
	case FACT_SWAP:
	case FACT_EXPORT_COPY:
	case FACT_TRUST:
	case FACT_KNOWN_HOSTS:
	case FACT_SSH_AGENT:
		return check_paths(words + 1, err);
	case FACT_WHERE:
		return check_paths(words + 2, err);
	case FACT_FIND:
		if (!words[3])
			return check_paths(words + 2, err);
		if (streq(*words, "find-own"))
			return check_choice(words[2], "dashes, sha1, marked", err)
				       ?: check_paths(words + 3, err);
		if (streq(*words, "find-scripts") && check_commands_in(words[2], err) < 0)
			return -EINVAL;
		return check_regex(words[2], err) ?: check_paths(words + 3, err);
	case FACT_COMMANDS:
		if (words[3] && check_commands_in(words[3], err) < 0)
			return -EINVAL;
		return check_regex(words[2], err);
	case FACT_FOLDER:
		return check_choice(words[1], "software, system, device, state, shared, personal",
				    err)
			       ?: check_paths(words + 2, err);
	case FACT_REGISTRY:
		return check_registry(words, err);
	case FACT_SET:
	case FACT_SET_TO_LEARN:
	case FACT_SET_IN_EXPORT:
		return check_setting(words, err) ?: check_paths(words + 3, err);
	case FACT_WRAPPING:
		return check_choice(words[1], "quoted, plain", err) ?: check_regex(words[2], err);
	case FACT_TRANSCRIPT:
		return check_path(words[1], RULE_READ, err)
			       ?: check_choice(words[2], "lines, sqlite", err);
	case FACT_ACCOUNT:
		return check_choice(words[1], "with, prompt, call, result", err);
	case FACT_SAVES:
		return check_saves(words, err);
	case FACT_CHECKED:
		return check_path(words[1], RULE_READ, err)
			       ?: (words[3] ? check_format(words[4], err) : 0);
	case FACT_KEYS:
		return check_choice(
			       words[2],
			       "free, add, remove, noted, watched, needs, points, work-tree, never, own, fixed",
			       err)
			       ?: check_regex(words[3], err);
	case FACT_SECRET_TEXT:
	case FACT_BLANK:
		return check_regex(words[1], err);
	case FACT_PROJECT_SECRET:
	case FACT_PROJECT_SETTINGS:
		if (!g_str_has_prefix(words[1], "$PROJECT/"))
			return error_set(err, -EINVAL, "its path must start with $PROJECT");
		return check_path(words[1], RULE_READ, err);
	case FACT_SETTINGS:
	case FACT_SECRET_SETTINGS:
	case FACT_SECRET:
	case FACT_RUNS_LATER:
	case FACT_SERVICE:
	case FACT_DIVIDED:
	case FACT_LOG:
	case FACT_FROZEN:
	case FACT_EXPORT_WRITE:
	case FACT_INSTALLED:
	case FACT_CACHE:
	case FACT_WAY_OUT:
		return check_path(words[1], RULE_READ, err);
	default:
		return 0;
	}
}

int packs_check(const struct pack *pack, struct error *err)
{
	FOR_EACH_PTR(const struct fact, fact, pack->facts)
		if (check_fact(fact, err) < 0)
			return fact_blame(fact, err);
	return 0;
}
