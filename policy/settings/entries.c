#include "policy/settings/entries.h"

static void entry_free(void *data)
{
	struct entry *entry = data;

	g_free(entry->key);
	g_free(entry->value);
	g_free(entry);
}

GPtrArray *entries_new(void)
{
	return g_ptr_array_new_with_free_func(entry_free);
}

void entries_add(GPtrArray *entries, const char *key, const char *value)
{
	struct entry entry = { g_strdup(key), g_strdup(value) };

	g_ptr_array_add(entries, g_memdup2(&entry, sizeof(entry)));
}

GPtrArray *entries_parse(const char *format, GBytes *content)
{
	size_t size;
	const char *bytes = g_bytes_get_data(content, &size);

	if (!size)
		return entries_new();
	if (memchr(bytes, '\0', size))
		return NULL;

	g_autofree char *text = g_strndup(bytes, size);
	const char *start = text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0);

	return streq(format, "json") ? json_entries(start) : git_config_entries(start);
}
