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

/* No name may pass for a path to another key. */
static char *key_of(const char *parent, const char *name)
{
	g_autofree char *escaped = g_uri_escape_string(name, "/$@:", TRUE);
	GString *key = g_string_new(escaped);

	g_string_replace(key, ".", "%2E", 0);
	if (parent)
		g_string_prepend(g_string_prepend_c(key, '.'), parent);
	return g_string_free(key, FALSE);
}

static bool add_members(GPtrArray *entries, const char *parent, json_t *object)
{
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		g_autofree char *key = key_of(parent, name);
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

static int compare_keys(const void *a, const void *b)
{
	return strcmp((*(struct entry *const *)a)->key, (*(struct entry *const *)b)->key);
}

GPtrArray *json_entries(const char *text)
{
	g_autoptr(GPtrArray) entries = entries_new();
	json_auto_t *root = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

	if (text[strspn(text, " \t\r\n")] &&
	    (!json_is_object(root) || !add_members(entries, NULL, root)))
		return NULL;
	/* The sort is stable, so an array keeps its order. */
	g_ptr_array_sort(entries, compare_keys);
	return g_steal_pointer(&entries);
}
