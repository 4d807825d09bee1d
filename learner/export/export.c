#include "agenttrace/learner/export.h"

#include "learner/export/export_model.h"

static const struct format *const formats[] = {
	&format_bwrap,	 &format_bwrap_args, &format_srt,   &format_claude, &format_firejail,
	&format_systemd, &format_podman,     &format_fence, &format_json,
};

char *export_format_names(void)
{
	GString *names = g_string_new(NULL);

	FOR_EACH(format, formats)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*format)->name);
	return g_string_free(names, FALSE);
}

int export_profile(const char *name, const struct policy *policy, GString *out, GPtrArray *warnings,
		   struct error *err)
{
	FOR_EACH(format, formats) {
		if (!streq(name, (*format)->name))
			continue;

		g_autoptr(ExportModel) model = export_model_new(policy, *format);

		FOR_EACH_PTR(const char, warning, model->warnings)
			g_ptr_array_add(warnings, g_strdup(warning));

		int r = (*format)->write(model, out, err);

		return r < 0 ? error_prefix(err, r, "cannot export as %s: ", name) : 0;
	}

	g_autofree char *names = export_format_names();

	error_set(err, -ENOENT, "there is no format \"%s\"", name);
	return error_hint(err, -ENOENT, "the formats are: %s", names);
}
