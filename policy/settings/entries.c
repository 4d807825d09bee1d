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

char *entries_key(const char *parent, const char *name)
{
	g_autofree char *escaped = g_uri_escape_string(name, "/@:", TRUE);
	GString *key = g_string_new(escaped);

	g_string_replace(key, ".", "%2E", 0);
	if (parent)
		g_string_prepend(g_string_prepend_c(key, '.'), parent);
	return g_string_free(key, FALSE);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp((*(struct entry *const *)a)->key, (*(struct entry *const *)b)->key);
}

void entries_sort(GPtrArray *entries)
{
	g_ptr_array_sort(entries, compare_keys);
}

/* Each line's first word is its key. */
static GPtrArray *line_entries(char *text)
{
	GPtrArray *entries = entries_new();

	for (char *line; (line = strsep(&text, "\n"));) {
		char *rest = g_strstrip(line);
		const char *key = strsep(&rest, " \t");

		if (*key)
			entries_add(entries, key, rest ?: "");
	}
	return entries;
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
	char *start = text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0);

	if (streq(format, "lines"))
		return line_entries(start);
	if (streq(format, "toml"))
		return toml_entries(start);
	return streq(format, "json") ? json_entries(start) : git_config_entries(start);
}
