#include "agenttrace/common/json.h"

#include "agenttrace/common/text.h"

json_t *json_bytes(const char *bytes)
{
	if (!bytes)
		return json_null();

	g_autofree char *printable =
		g_utf8_validate(bytes, -1, NULL) ? NULL : text_printable(bytes);

	return json_string(printable ?: bytes);
}

json_t *json_words(char *const *words)
{
	json_t *array = json_array();

	for (; *words; words++)
		json_array_append_new(array, json_bytes(*words));
	return array;
}

void json_set_bytes(json_t *object, const char *key, const char *bytes)
{
	if (!bytes)
		return;
	json_object_set_new(object, key, json_bytes(bytes));
	if (g_utf8_validate(bytes, -1, NULL))
		return;

	g_autofree char *hex_key = g_strconcat(key, "_hex", NULL);
	g_autoptr(GString) hex = g_string_new(NULL);

	for (; *bytes; bytes++)
		g_string_append_printf(hex, "%02x", (unsigned char)*bytes);
	json_object_set_new(object, hex_key, json_string(hex->str));
}
