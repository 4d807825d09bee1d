/* Styled lines on stdout, fitted to the terminal. */
#pragma once

#include "agenttrace/common/dirs.h"

#define PLAIN ""
#define BOLD "1"
#define DIM "2"

struct sheet {
	const struct dirs *dirs;
	size_t width;
	bool is_terminal;
	bool colour;
};

/* Prints one line, cut to fit. Whatever the arguments hold stays text. */
void sheet_line(const struct sheet *sheet, const char *style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* The same for a sentence that must be read whole: it goes on below, at @indent. */
void sheet_sentence(const struct sheet *sheet, const char *style, int indent, const char *format,
		    ...) G_GNUC_PRINTF(4, 5);
void sheet_heading(const struct sheet *sheet, const char *title);
