#include "learner/export/script.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/policy/secret_patterns.h"
#include "learner/export/shell.h"

EMBED(script_runtime, "learner/export/script.sh");

static const char *verb_for(const struct grant *grant)
{
	if (grant->deny)
		return grant->kind == RULE_WRITE  ? "read_only"
		       : grant->kind == RULE_LIST ? NULL
						  : "hide";
	if (grant->deep || grant->kind == RULE_LISTEN)
		return NULL;
	if (grant->kind == RULE_LIST)
		return "folder";
	if (grant->kind == RULE_WRITE)
		return grant->tree ? "write_tree" : "write_file";
	return grant->tree ? "read_tree" : "read_file";
}

/*
 * Writes a denial with ** in it as a search with find(1). There a single star matches slashes too,
 * so more may be denied than the rule says, but never less.
 */
static void write_search(GString *out, const struct export_model *model, const struct grant *grant)
{
	const char *rest;
	g_autofree char *base = glob_base(grant->stem, &rest);
	g_autoptr(GString) pattern = g_string_new(".");

	for (; *rest; rest++) {
		if (g_str_has_prefix(rest, "/**")) {
			g_string_append_c(pattern, '*');
			rest += 2;
			continue;
		}
		if (*rest == '\\')
			g_string_append_c(pattern, *rest++);
		else if (*rest == '?' || *rest == '[')
			g_string_append_c(pattern, '\\');
		g_string_append_c(pattern, *rest);
	}
	g_string_append_printf(out, "\tsearch %s", verb_for(grant));
	shell_path(out, model->policy->dirs, base);
	shell_word(out, pattern->str);
}

/* The shell's star passes over names that start with a dot, and a profile's does not. */
static void write_with_dot_names(GString *out, const struct dirs *dirs, const char *done,
				 const char *rest)
{
	const char *star = strstr(rest, "/*");

	if (!star) {
		g_autofree char *glob = g_strconcat(done, rest, NULL);

		shell_glob(out, dirs, glob);
		return;
	}
	for (int dot = 0; dot < 2; dot++) {
		g_autofree char *head = g_strdup_printf("%s%.*s/%s*", done, (int)(star - rest),
							rest, dot ? "." : "");

		write_with_dot_names(out, dirs, head, star + 2);
	}
	if (star[2] == '.') {
		g_autofree char *head = g_strdup_printf("%s%.*s/", done, (int)(star - rest), rest);

		write_with_dot_names(out, dirs, head, star + 2);
	}
}

static void write_grants(GString *out, const struct export_model *model, bool denials)
{
	g_autoptr(GHashTable) written = string_table_new(NULL);

	FOR_EACH_PTR(const struct grant, grant, model->grants) {
		g_autoptr(GString) line = g_string_new(NULL);

		if (grant->deny != denials || !verb_for(grant))
			continue;
		if (grant->deep) {
			write_search(line, model, grant);
		} else {
			g_string_printf(line, "\t%s", verb_for(grant));
			write_with_dot_names(line, model->policy->dirs, "", grant->stem);
		}
		if (g_hash_table_add(written, g_strdup(line->str)))
			g_string_append_printf(out, "%s\n", line->str);
	}
}

static void write_each(GString *out, const struct export_model *model, const char *verb,
		       const GPtrArray *paths)
{
	FOR_EACH_PTR(const char, path, paths) {
		g_string_append_printf(out, "\t%s", verb);
		shell_path(out, model->policy->dirs, path);
		g_string_append_c(out, '\n');
	}
}

static void write_variables(GString *out, const struct export_model *model, const char *name,
			    bool deny)
{
	g_autoptr(GString) patterns = g_string_new(NULL);

	FOR_EACH_PTR(const struct rule, rule, model->policy->pathless)
		if (rule->kind == RULE_ENV && rule->deny == deny)
			g_string_append_printf(patterns, "%s%s", patterns->len ? "|" : "",
					       rule->pattern);
	g_string_replace(patterns, ".", "[.]", 0);
	g_string_replace(patterns, "*", ".*", 0);
	g_string_append_printf(out, "%s='^(%s)$'\n", name, patterns->str);
}

/* They go before the command, as the script itself runs outside the sandbox. */
static void write_settings(GString *out, const struct export_model *model)
{
	if (!model->settings->len)
		return;
	g_string_append(out, "[ $# = 0 ] || set -- /usr/bin/env");
	FOR_EACH_PTR(const struct setting, setting, model->settings)
		if (!*setting->value)
			g_string_append_printf(out, " -u %s", setting->name);
	FOR_EACH_PTR(const struct setting, setting, model->settings) {
		const char *name = setting->name;
		g_autoptr(GString) value = g_string_new(NULL);

		if (!*setting->value)
			continue;
		g_string_append_printf(out, " \\\n\t%s=", name);
		if (setting->appends)
			g_string_append_printf(out, "\"${%s:+$%s%c}\"", name, name,
					       *setting->value);
		shell_word(value, setting->value + setting->appends);
		g_string_append(out, value->str + 1);
	}
	g_string_append(out, " \"$@\"\n");
}

void script_append_part(GString *out, const char *part)
{
	g_string_append(out, strstr(part, "\n\n") + 1);
}

void script_begin(GString *out, const struct export_model *model, const char *launcher)
{
	g_string_append_printf(
		out, "#!/bin/sh\n# Runs a command under %s: sh THIS-FILE COMMAND...\n", launcher);
	shell_heading(out, model, launcher);
	g_string_append(out, "\ndenials() {\n");
	write_grants(out, model, true);
	g_string_append(out, "}\n\nbinds() {\n");
	write_each(out, model, "private", model->private_directories);
	write_each(out, model, "link", model->symlinks);
	write_grants(out, model, false);
	g_string_append_printf(out, "\t:\n}\n\nnetwork=%s\n", model->uses_network ? "yes" : "no");
	write_variables(out, model, "kept_variables", false);
	write_variables(out, model, "denied_variables", true);
	g_string_append_printf(out, "secret_names='%s'\nplain_names='%s'\nsecret_values='%s'\n",
			       secrets_name_pattern, secrets_plain_name_pattern,
			       secrets_value_pattern);
	write_settings(out, model);
	script_append_part(out, script_runtime);
}
