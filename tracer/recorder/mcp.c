#include "tracer/recorder/mcp.h"

#include <jansson.h>

#include "agenttrace/common/path.h"

enum {
	LARGEST_SETTINGS = 64 << 20,
};

struct mcp_watch mcp_watch_new(const char *home)
{
	char *path = g_build_filename(home, ".claude.json", NULL);

	return (struct mcp_watch){ path, path_resolve(path, NULL, NULL) };
}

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

/* Each server's whole definition -> its name. */
static GHashTable *read_servers(const char *path)
{
	GHashTable *servers = string_table_new(g_free);
	g_autofree char *text = NULL;
	gsize size = 0;
	struct stat st;

	if (stat(path, &st) < 0 || !st.st_size)
		return servers;
	if (S_ISREG(st.st_mode) && st.st_size <= LARGEST_SETTINGS)
		g_file_get_contents(path, &text, &size, NULL);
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

static bool is_watched(const struct mcp_watch *watch, const char *path)
{
	return path && (streq(path, watch->path) || streq(path, watch->real));
}

bool mcp_watch_look(struct mcp_watch *watch, const struct event *event)
{
	if (!op_changes_files(event->op) || !event_succeeded(event) ||
	    (!is_watched(watch, event->path) && !is_watched(watch, event->new_path)))
		return false;
	if (!watch->before)
		watch->before = read_servers(watch->path);
	return true;
}

char *mcp_watch_news(struct mcp_watch *watch)
{
	if (!watch->before)
		return NULL;

	g_autoptr(GHashTable) before = watch->before;
	GString *names = g_string_new(NULL);
	GHashTableIter servers;

	watch->before = read_servers(watch->path);
	g_hash_table_iter_init(&servers, watch->before);
	for (void *server, *name; g_hash_table_iter_next(&servers, &server, &name);)
		if (!g_hash_table_contains(before, server))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       *(char *)name ? (char *)name : "\"\"");
	return g_string_free(names, !names->len);
}
