/* Records' contents as text and as JSON, for the listings and the report. */
#pragma once

#include <jansson.h>

#include "agenttrace/schema/record.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* JSON cannot carry bytes that are not UTF-8, so those become \xNN. NULL gives null. */
json_t *json_bytes(const char *bytes);
json_t *json_words(char *const *words);
/* Sets @key unless @bytes is NULL. If they are not UTF-8, KEY_hex has them exactly. */
void json_set_bytes(json_t *object, const char *key, const char *bytes);
/* Prints @value on one line of ASCII, and releases it. */
void json_print_line(json_t *value);

json_t *json_session(const struct record *record);
json_t *json_event(struct record *record, const struct event *event);

/* These return a string to g_free(). */
char *render_time(int64_t time, const char *local_format);
/* What @event acted on: a path, "host:port", or what else it has. Not yet escaped. */
char *render_target(const struct dirs *dirs, const struct event *event);
/* Cuts @text, which is printable, to @width columns in place. */
void render_fit(GString *text, size_t width);
/* The width of the terminal on stdout, or 0 if it is none. */
size_t render_terminal_width(void);
