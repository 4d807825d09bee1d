#include "tracer/recorder/mcp.h"

#include <jansson.h>

enum {
	LARGEST_SETTINGS = 64 << 20,
};

static void add_servers(GHashTable *servers, const char *scope, const json_t *settings)
{
	const char *name;
	json_t *server;

	json_object_foreach(json_object_get(settings, "mcpServers"), name, server) {
		g_autofree char *text = json_dumps(server, JSON_SORT_KEYS | JSON_ENCODE_ANY);

		g_hash_table_insert(servers, g_strjoin("\n", scope, name, text, NULL),
				    g_strdup(name));
	}
}

/* JavaScript writes half of a surrogate pair where it cut a string, and Jansson rejects that. */
static void disarm_surrogates(char *text)
{
	for (char *at = text; at && (at = strcasestr(at, "\\ud")); at++)
		if (at[3] > '7')
			at[2] = '0';
}

GHashTable *mcp_read_servers(int fd, bool exists)
{
	GHashTable *servers = string_table_new(g_free);
	struct stat st;

	if (!exists)
		return servers;

	bool is_readable = fstat(fd, &st) == 0 && st.st_size <= LARGEST_SETTINGS;
	g_autofree char *text = is_readable ? g_malloc0((size_t)st.st_size + 1) : NULL;
	ssize_t length = text ? pread(fd, text, (size_t)st.st_size, 0) : 0;
	size_t size = (size_t)MAX(length, 0);

	disarm_surrogates(text);

	size_t mark = text && g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
	json_auto_t *settings = json_loadb(text ? text + mark : "", size - mark,
					   JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
	const char *directory;
	json_t *project;

	/* Claude Code's parser takes some text that ours does not. */
	if (!settings && (!text || memchr(text, '{', size)))
		g_hash_table_insert(servers, g_strdup(text ?: ""),
				    g_strdup("unknown, as it cannot be parsed"));
	add_servers(servers, "", settings);
	json_object_foreach(json_object_get(settings, "projects"), directory, project)
		add_servers(servers, directory, project);
	return servers;
}

char *mcp_list_news(GHashTable *before, GHashTable *after)
{
	GString *names = g_string_new(NULL);
	GHashTableIter servers;

	g_hash_table_iter_init(&servers, after);
	for (void *server, *name; g_hash_table_iter_next(&servers, &server, &name);)
		if (!g_hash_table_contains(before, server))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       *(char *)name ? (char *)name : "\"\"");
	return g_string_free(names, !names->len);
}
