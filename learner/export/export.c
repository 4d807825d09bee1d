#include "agenttrace/learner/export.h"

#include "agenttrace/common/path.h"
#include "learner/export/caveats.h"
#include "learner/export/launch.h"
#include "learner/export/mount_plan.h"

static const struct format *const formats[] = {
	&format_bwrap,	 &format_bwrap_args, &format_srt,   &format_claude, &format_firejail,
	&format_systemd, &format_podman,     &format_fence, &format_json,
};

static char *list_formats(bool only_scripts)
{
	GString *names = g_string_new(NULL);

	FOR_EACH(format, formats)
		if ((*format)->launcher || !only_scripts)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       (*format)->name);
	return g_string_free(names, FALSE);
}

char *export_format_names(void)
{
	return list_formats(false);
}

static const struct format *find_format(const char *name, bool only_scripts, struct error *err)
{
	FOR_EACH(format, formats)
		if (streq(name, (*format)->name) && ((*format)->launcher || !only_scripts))
			return *format;

	g_autofree char *names = list_formats(only_scripts);

	error_set(err, -ENOENT, "there is no format \"%s\"%s", name,
		  only_scripts ? " that can be launched" : "");
	error_hint(err, -ENOENT, "the formats are: %s", names);
	return NULL;
}

/* To g_free(); NULL if the command cannot write @file. */
static char *warning_if_rewritable(const struct policy *policy, const char *file)
{
	g_autofree char *absolute = file ? g_canonicalize_filename(file, NULL) : NULL;
	g_autofree char *real = absolute ? path_resolve(absolute, NULL, NULL) : NULL;

	if (!real || !g_file_test(real, G_FILE_TEST_IS_REGULAR) ||
	    !decide_path(policy, RULE_WRITE, real).allowed)
		return NULL;
	return g_strdup_printf(
		"warning: the command can rewrite %s, and so loosen its next sandbox; move it",
		real);
}

int export_profile(const struct export_request *request, GString *out, GPtrArray *warnings,
		   struct error *err)
{
	const struct format *format = find_format(request->format, false, err);

	if (!format)
		return -ENOENT;

	g_autoptr(ExportModel) model = export_model_new(request->profile, request->dirs, format);
	g_autoptr(MountList) mounts = NULL;
	int r = *format->unsupported ? mount_plan_make(model, &mounts, err) : 0;

	r = r ?: format->write(model, mounts, out, err);
	if (r < 0)
		return error_prefix(err, r, "cannot export as %s: ", format->name);
	if (mounts)
		caveats_for_user(model, mounts, warnings);

	char *rewritable = warning_if_rewritable(model->policy, request->file);

	if (rewritable)
		g_ptr_array_add(warnings, rewritable);
	return 0;
}

int export_launch(const struct export_request *request, char **command, struct error *err)
{
	const struct format *format = find_format(request->format, true, err);

	if (!format)
		return -ENOENT;

	g_autoptr(ExportModel) model = export_model_new(request->profile, request->dirs, format);
	g_autofree char *rewritable = warning_if_rewritable(model->policy, request->file);

	if (rewritable)
		say("%s", rewritable);
	if (policy_has_limits(model->policy) && caveats_instead_of(format, FEATURE_LIMIT))
		say("warning: %s cannot hold the profile's limits on memory and processes",
		    format->name);
	return launch_command(model, command, err);
}
