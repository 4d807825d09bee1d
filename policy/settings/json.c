/*
 * {"a": {"b": 1, "c": [2, 3]}} is a.b = 1, a.c[] = 2 and a.c[] = 3. Values are written as JSON. An
 * empty object or array is a value too: an agent ignores a whole file for one of the wrong type.
 */
#include <jansson.h>

#include "policy/settings/entries.h"

enum {
	LONGEST_KEY = 4096,
};

static void add_value(GPtrArray *entries, const char *key, const json_t *value)
{
	g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);

	entries_add(entries, key, text);
}

static bool add_members(GPtrArray *entries, const char *parent, json_t *object)
{
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		g_autofree char *key = entries_key(parent, name);
		g_autofree char *item = g_strconcat(key, "[]", NULL);

		if (strlen(key) > LONGEST_KEY ||
		    entries->len + json_array_size(value) >= MOST_ENTRIES ||
		    !add_members(entries, key, value))
			return false;
		for (size_t i = 0; i < json_array_size(value); i++)
			add_value(entries, item, json_array_get(value, i));
		if (!json_object_size(value) && !json_array_size(value))
			add_value(entries, key, value);
	}
	return true;
}

/*
 * JavaScript writes half of a surrogate pair where it cut a string, and Jansson rejects that. Each
 * becomes a character of the private use area, which no listed key or value has.
 */
static char *without_surrogates(const char *text)
{
	char *copy = g_strdup(text);

	for (char *at = copy; (at = strchr(at, '\\')) && at[1]; at += 2)
		if (at[1] == 'u' && g_ascii_tolower(at[2]) == 'd' && at[3] > '7')
			at[2] = 'e';
	return copy;
}

GPtrArray *json_entries(const char *text)
{
	g_autofree char *plain = without_surrogates(text);
	g_autoptr(GPtrArray) entries = entries_new();
	json_auto_t *root = json_loads(plain, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);

	if (text[strspn(text, " \t\r\n")] &&
	    (!json_is_object(root) || !add_members(entries, NULL, root)))
		return NULL;
	entries_sort(entries);
	return g_steal_pointer(&entries);
}
