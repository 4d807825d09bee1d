/* A profile's text as lines and words. */
#pragma once

#include "agenttrace/common/error.h"

GPtrArray *lines_split(const char *text);
/* How the lines of @text end: LF, CRLF or CR. */
const char *lines_ending(const char *text);
/* Appends the words of @line, up to its comment, to @words. */
int lines_read_words(const char *line, GPtrArray *words, struct error *err);
/* The number in a version line that we can read, and 0 for any other line. */
int lines_read_version(const char *line, struct error *err);
