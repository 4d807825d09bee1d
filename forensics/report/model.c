#include "forensics/report/model.h"

enum {
	MOST_NAMES = 12,
};

void json_add_name(json_t *names, const char *name)
{
	g_autoptr(json_t) text = json_bytes(name);

	JSON_EACH(known, names)
		if (json_equal(known, text))
			return;
	if (json_array_size(names) < MOST_NAMES)
		json_array_append(names, text);
}

void shorten(char *text, size_t length)
{
	if (strlen(text) > length)
		memcpy(g_utf8_find_prev_char(text, text + length - strlen("...")) ?: text, "...",
		       sizeof("..."));
}
