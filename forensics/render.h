/* Records' contents as text and as JSON, for the listings and the report. */
#pragma once

#include "agenttrace/common/json.h"
#include "agenttrace/schema/record.h"

/* Prints @value on one line of ASCII, and releases it. */
void json_print_line(json_t *value);

/* In UTC; null for 0. */
json_t *json_time(int64_t time);
json_t *json_session(const struct record *record);
json_t *json_event(struct record *record, const struct event *event);

/* @time in the local zone, to g_free(). */
char *render_time(int64_t time, const char *local_format);
/* Cuts @text, which is printable, to @width columns in place. */
void render_fit(GString *text, size_t width);
/* The width of the terminal on stdout, or 0 if it is none. */
size_t render_terminal_width(void);
