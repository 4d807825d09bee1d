#include "forensics/report/model.h"

enum {
	MOST_NAMES = 12,
};

bool json_add_once(json_t *list, const char *text, size_t most)
{
	g_autoptr(json_t) value = json_bytes(text);

	JSON_EACH(known, list)
		if (json_equal(known, value))
			return true;
	return json_array_size(list) < most && json_array_append(list, value) == 0;
}

void json_add_name(json_t *names, const char *name)
{
	json_add_once(names, name, MOST_NAMES);
}

void report_add_gap(const struct report *report, const char *kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	json_array_append_new(json_object_get(report->json, "gaps"),
			      json_pack("{ss so}", "kind", kind, "message", json_bytes(message)));
}
