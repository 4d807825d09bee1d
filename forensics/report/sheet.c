#include "forensics/report/sheet.h"

#include <stdarg.h>
#include <stdio.h>

#include "agenttrace/common/text.h"
#include "forensics/render.h"

static void put(const struct sheet *sheet, const char *style, const char *text)
{
	if (sheet->colour && *style)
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

void sheet_line(const struct sheet *sheet, const char *style, const char *format, ...)
{
	FORMATTED(text, format);
	render_fit(text, sheet->width);
	put(sheet, style, text->str);
}

void sheet_sentence(const struct sheet *sheet, const char *style, int indent, const char *format,
		    ...)
{
	FORMATTED(text, format);
	while (sheet->is_terminal && (size_t)g_utf8_strlen(text->str, -1) > sheet->width) {
		char *limit = g_utf8_offset_to_pointer(text->str, (long)sheet->width);
		char *space =
			g_strrstr_len(text->str + indent + 1, limit - text->str - indent, " ");
		size_t end = (size_t)((space ?: limit) - text->str);
		g_autofree char *head = g_strndup(text->str, end);
		g_autofree char *margin = g_strnfill((size_t)indent, ' ');

		put(sheet, style, head);
		g_string_prepend(g_string_erase(text, 0, (gssize)end + (space != NULL)), margin);
	}
	put(sheet, style, text->str);
}

void sheet_heading(const struct sheet *sheet, const char *title)
{
	putchar('\n');
	put(sheet, BOLD, title);
}
