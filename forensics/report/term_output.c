#include "forensics/report/term_output.h"

#include <stdarg.h>
#include <stdio.h>

#include "agenttrace/common/text.h"
#include "forensics/render.h"

static void put(const struct term_output *term, const char *style, const char *text)
{
	if (term->colour && *style)
		printf("\033[%sm%s\033[0m\n", style, text);
	else
		puts(text);
}

#define FORMATTED(text, format)                                                                    \
	g_autoptr(GString) text = g_string_new(NULL);                                              \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		g_autofree char *raw = g_strdup_vprintf(format, args);                             \
		va_end(args);                                                                      \
		text_append(text, raw, "");                                                        \
	} while (0)

void term_line(const struct term_output *term, const char *style, const char *format, ...)
{
	FORMATTED(text, format);
	render_fit(text, term->width);
	put(term, style, text->str);
}

void term_sentence(const struct term_output *term, const char *style, int indent,
		   const char *format, ...)
{
	FORMATTED(text, format);
	while (term->is_terminal && (size_t)g_utf8_strlen(text->str, -1) > term->width) {
		char *limit = g_utf8_offset_to_pointer(text->str, (long)term->width);
		char *space =
			g_strrstr_len(text->str + indent + 1, limit - text->str - indent, " ");
		size_t end = (size_t)((space ?: limit) - text->str);
		g_autofree char *head = g_strndup(text->str, end);
		g_autofree char *margin = g_strnfill((size_t)indent, ' ');

		put(term, style, head);
		g_string_prepend(g_string_erase(text, 0, (gssize)end + (space != NULL)), margin);
	}
	put(term, style, text->str);
}

void term_heading(const struct term_output *term, const char *format, ...)
{
	FORMATTED(text, format);
	putchar('\n');
	put(term, BOLD, text->str);
}
