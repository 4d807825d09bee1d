/* Settings that stay as they are bring no news, and a server that is added always does. */
#include "tracer/recorder/mcp.h"

#include <sys/mman.h>

#include "tests/fuzz/fuzz.h"

static GHashTable *servers_in(const char *before, const uint8_t *data, size_t size,
			      const char *after)
{
	AUTO_CLOSE int fd = memfd_create("settings", MFD_CLOEXEC);
	g_autoptr(GString) text = g_string_new(before);

	g_string_append(g_string_append_len(text, (const char *)data, (gssize)size), after);
	REQUIRE(write(fd, text->str, text->len) == (ssize_t)text->len);
	return mcp_read_servers(fd, true);
}

static bool has_news(GHashTable *before, GHashTable *after)
{
	g_autofree char *news = mcp_list_news(before, after);

	return news != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GHashTable) none = mcp_read_servers(-1, false);
	g_autoptr(GHashTable) servers = servers_in("", data, size, "");
	g_autoptr(GHashTable) again = servers_in("", data, size, "");

	REQUIRE(!has_news(servers, again) && !has_news(servers, none));
	REQUIRE(has_news(none, servers) == (g_hash_table_size(servers) > 0));

	/* No JSON holds a NUL. The server comes last, so no other key of its name replaces it. */
	if (memchr(data, '\0', size))
		return 0;

	g_autoptr(GHashTable) old =
		servers_in("{\"a\":", data, size, ",\"mcpServers\":{\"s\":{\"command\":\"old\"}}}");
	g_autoptr(GHashTable) new =
		servers_in("{\"a\":", data, size, ",\"mcpServers\":{\"s\":{\"command\":\"new\"}}}");

	REQUIRE(has_news(none, old) && has_news(old, new));
	return 0;
}
