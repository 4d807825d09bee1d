/* The report is built once, as the JSON that docs/report.md describes. Text and HTML show that. */
#pragma once

#include "forensics/render.h"

enum {
	REPORT_VERSION = 1,
};

/* Sets @item to each element of a JSON array, and ITEM_index to its position. */
#define JSON_EACH(item, array)                                                                     \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)               \
		for (json_t * item; (item = json_array_get(array, item##_index)); item##_index++)

static inline const char *json_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static inline int64_t json_count(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* Adds to a number in @object. */
static inline void json_add(json_t *object, const char *key, int64_t amount)
{
	json_object_set_new(object, key, json_integer(json_count(object, key) + amount));
}

/* Adds @name to a short list, unless it is there. */
void json_add_name(json_t *names, const char *name);
/* Cuts @text to @length bytes, in place, with dots at the end. */
void shorten(char *text, size_t length);

/* Each sets its keys in @report. */
int report_add_findings(struct record *record, json_t *report, struct error *err);
int report_add_commands(struct record *record, json_t *report, struct error *err);

/* Files, hosts and gaps, from one pass over the events. */
struct activity;

struct activity *activity_new(const struct session_info *session);
void activity_add(const struct event *event, void *activity);
/* Frees @activity. */
void activity_finish(struct activity *activity, json_t *report);

/* The HTML page's timeline and its searchable events, from the same pass over the events. */
struct timeline;

struct timeline *timeline_new(struct record *record);
void timeline_add(struct timeline *timeline, const struct event *event);
void timeline_finish(struct timeline *timeline, json_t *report);

/* A program's command line without the wrapping that agents put around what they run. */
char *command_label(const struct program_row *program);
/* The same by the program's id; NULL if there is none. */
char *command_label_of(struct record *record, int64_t program);

void report_print_text(const json_t *report, const struct dirs *dirs);
void report_print_html(const json_t *report);
