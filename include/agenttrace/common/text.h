/*
 * Any bytes as one line of printable UTF-8, and back. The record, the profile and the terminal
 * share this notation: \\ \n \t \r and \xNN, with double quotes around a word that needs them.
 */
#pragma once

#include "agenttrace/common/util.h"

/* Appends @bytes with unprintable ones escaped, and a backslash before each one in @also. */
void text_append(GString *out, const char *bytes, const char *also);
/* Appends @bytes as one word of a command line, in quotes if it needs them. */
void text_append_word(GString *out, const char *bytes);

/* These return a string to g_free(). */
char *text_printable(const char *bytes); /* for people: backslashes stay single */
char *text_escape(const char *bytes);
char *text_unescape(const char *text);
char *text_join(char *const *words);
char *text_shell_word(const char *word); /* quoted for a shell, if need be */

/* Undoes text_join(). Free the result with g_strfreev(). */
char **text_split(const char *line);

/* Reads the escape after a backslash and moves *@at past it. Returns the byte, or -1. */
int text_read_escape(const char **at);

/* Cuts @text to @length bytes, in place, with dots at the end. */
void text_shorten(char *text, size_t length);

/* The "s" of "3 files". */
const char *text_plural(int64_t count);

/* Whether stdout is a terminal that should get colours. */
bool text_wants_colour(void);

/* "2.1 MB", to g_free(). */
char *text_size(uint64_t bytes);
