#include "learner/export/shell.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"

#define PLAIN_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+@:,"

/*
 * Someone may cat the script to check it, so a control byte is written as a call to printf, never
 * as itself.
 */
static void append_literal(GString *out, const char *text)
{
	g_autofree char *printable = text_printable(text);

	if (!text[strspn(text, PLAIN_BYTES)]) {
		g_string_append(out, text);
	} else if (streq(printable, text)) {
		g_autofree char *quoted = g_shell_quote(text);

		g_string_append(out, quoted);
	} else {
		for (; *text; text++) {
			if (*text == '\n')
				g_string_append(out, "\"$newline\"");
			else if (!g_ascii_isprint(*text))
				g_string_append_printf(out, "\"$(printf '\\%03o')\"",
						       (unsigned char)*text);
			else
				g_string_append_printf(
					out, strchr(PLAIN_BYTES, *text) ? "%c" : "\\%c", *text);
		}
	}
}

void shell_word(GString *out, const char *text)
{
	g_string_append(out, *text ? " " : " ''");
	append_literal(out, text);
}

void shell_glob(GString *out, const struct dirs *dirs, const char *glob)
{
	g_autofree char *brief = dirs_abbreviate_glob(dirs, glob);
	g_autoptr(GString) literal = g_string_new(NULL);
	const char *at = strchrnul(brief, '/');

	g_string_append(out, *brief == '~' ? " \"$home\"" : *brief == '$' ? " \"$project\"" : " ");
	for (;; at++) {
		if (*at && *at != '*') {
			at += *at == '\\';
			g_string_append_c(literal, *at);
			continue;
		}
		append_literal(out, literal->str);
		g_string_truncate(literal, 0);
		if (!*at)
			return;
		g_string_append_c(out, '*');
	}
}

void shell_path(GString *out, const struct dirs *dirs, const char *path)
{
	g_autofree char *glob = glob_quote(path);

	shell_glob(out, dirs, glob);
}

void shell_heading(GString *out, const struct export_model *model, const char *launcher)
{
	g_string_append(out, "# Exported by agenttrace from ");
	text_append(out, path_name(model->policy->profile->path), "");
	g_string_append(out, ". Keep it where the command cannot write.\n");
	if (model->warnings->len)
		g_string_append_printf(out, "#\n# %s cannot hold these rules as they stand.\n",
				       launcher);
	FOR_EACH_PTR(const char, line, model->warnings) {
		g_string_append(out, "# ");
		text_append(out, line, "");
		g_string_append_c(out, '\n');
	}
}
