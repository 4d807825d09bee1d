/* The report is built once, as the JSON that docs/report.md describes. The other formats show that.
 */
#pragma once

#include "agenttrace/forensics/steps.h"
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

static inline bool json_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static inline size_t json_length(const json_t *object, const char *key)
{
	return json_array_size(json_object_get(object, key));
}

/* Adds to a number in @object. */
static inline void json_add(json_t *object, const char *key, int64_t amount)
{
	json_object_set_new(object, key, json_integer(json_count(object, key) + amount));
}

/* A step's number, or null for 0. */
static inline json_t *json_step(int n)
{
	return n ? json_integer(n) : json_null();
}

/* Adds @text to a list, unless it is there. Returns false if the list has @most others. */
bool json_add_once(json_t *list, const char *text, size_t most);
/* The same for a short list of programs. */
void json_add_name(json_t *names, const char *name);

/* A report, as it is being built. */
struct report {
	json_t *json;
	struct record *record;
	const struct session_info *session;
	const struct steps *steps;
	bool is_for_page;
	json_t *step_edits; /* by the step's number; NULL if the project's files cannot be compared
			     */
	int64_t omitted;    /* entries that no list had room for */
};

void report_add_gap(const struct report *report, const char *kind, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
