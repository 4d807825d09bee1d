/* Styled lines on stdout, fitted to the terminal. */
#pragma once

#include "agenttrace/common/dirs.h"

#define PLAIN ""
#define BOLD "1"
#define DIM "2"

struct term_output {
	const struct dirs *dirs;
	size_t width;
	bool is_terminal;
	bool colour;
};

/* Prints one line, cut to fit. Whatever the arguments hold stays text. */
void term_line(const struct term_output *term, const char *style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* The same for a sentence that must be read whole: it goes on below, at @indent. */
void term_sentence(const struct term_output *term, const char *style, int indent,
		   const char *format, ...) G_GNUC_PRINTF(4, 5);
void term_heading(const struct term_output *term, const char *format, ...) G_GNUC_PRINTF(2, 3);
