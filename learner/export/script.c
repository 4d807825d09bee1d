/* The script for a launcher: the profile's rules, and a call of `agenttrace launch`. */
#include "agenttrace/common/text.h"
#include "learner/export/caveats.h"
#include "learner/export/launch.h"

/* Each rule starts with a keyword and is one line, so none can end the here-document. */
static void write_call(const struct export_model *model, const char *program, GString *out)
{
	const struct profile *profile = model->policy->profile;
	g_autofree char *name = profile_name(profile->path);
	g_autofree char *quoted_name = text_shell_word(name);
	g_autofree char *quoted_program = text_shell_word(program);

	g_string_append_printf(
		out,
		"\nagenttrace=%s\n"
		"if [ ! -x \"$agenttrace\" ]; then\n"
		"\techo \"$0: $agenttrace is missing: install it, or export again\" >&2\n"
		"\texit %d\n"
		"fi\n\n"
		"# At each launch it works out the mounts from these rules, and starts %s.\n"
		"exec \"$agenttrace\" launch --format=%s --profile=%s --rules=/dev/fd/3 --script=\"$0\" \\\n"
		"\t${AGENTTRACE_PROJECT:+\"--project=$AGENTTRACE_PROJECT\"} -- \"$@\" 3<<'END'\n"
		"version %d\n",
		quoted_program, EXIT_TROUBLE, model->format->launcher->program, model->format->name,
		quoted_name, PROFILE_VERSION);
	FOR_EACH_PTR(const struct rule, rule, profile->rules) {
		g_autofree char *line = rule_format(rule);

		g_string_append_printf(out, "%s\n", line);
	}
	g_string_append(out, "END\n");
}

static void write_preview(const struct export_model *model, struct mount_list *mounts, GString *out)
{
	struct error err;
	g_autoptr(GPtrArray) words = launch_preview(model, mounts, &err);

	if (!words) {
		g_string_append(out,
				"\n# In the project where this was exported, it would not start: ");
		text_append(out, err.message, "");
		g_string_append(out, "\n");
		return;
	}
	g_string_append_printf(
		out,
		"\n# In the project where this was exported, and without variables, that came to:\n#\n# %s",
		model->format->launcher->program);
	FOR_EACH_PTR(const char, word, words) {
		g_string_append(out, g_str_has_prefix(word, "--") ? "\n#     " : " ");
		text_append_word(out, word);
	}
	g_string_append_c(out, '\n');
}

int script_write(const struct export_model *model, struct mount_list *mounts, GString *out,
		 struct error *err)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);

	if (!program)
		return error_set(err, -ENOENT, "agenttrace cannot find its own path without /proc");
	g_string_append_printf(out,
			       "#!/bin/sh\n# Runs a command under %s: sh THIS-FILE COMMAND...\n",
			       model->format->launcher->package);
	caveats_as_comments(model, mounts, out);
	write_call(model, program, out);
	write_preview(model, mounts, out);
	return 0;
}
