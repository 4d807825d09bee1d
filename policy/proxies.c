#include "agenttrace/policy/proxies.h"

#include "agenttrace/common/address.h"
#include "agenttrace/common/util.h"
#include "agenttrace/policy/packs.h"

/* As tools read it: the scheme may be missing, and a password may have an @ in it. */
static const char proxy_pattern[] =
	"\\A\\s*(?:(?<scheme>\\w+)://)?(?:[^:/]*(?::(?<password>.*))?@)?"
	"(?|\\[(?<host>[^]]+)\\]|(?<host>[^:/@\\s]+))(?::(?<port>\\d{1,5}))?/?\\s*\\z";

enum {
	/* What curl takes where a variable names no port. Other tools take the scheme's. */
	CURLS_PROXY_PORT = 1080,
};

static char *proxy_part(const char *value, const char *part)
{
	static GRegex *cache;
	g_autoptr(GMatchInfo) match = NULL;

	if (!value)
		return NULL;

	GRegex *regex = packs_regex_once(&cache, proxy_pattern);
	g_autofree char *text = g_regex_match(regex, value, 0, &match)
					? g_match_info_fetch_named(match, part)
					: NULL;

	return text && *text ? g_steal_pointer(&text) : NULL;
}

static void proxy_free(void *data)
{
	g_free(((struct proxy *)data)->host);
	g_free(data);
}

GPtrArray *proxies_find(char **environment)
{
	GPtrArray *proxies = g_ptr_array_new_with_free_func(proxy_free);
	g_auto(GStrv) names = packs_names("proxy-variable");

	for (char **name = names; *name; name++) {
		const char *value = g_environ_getenv(environment, *name);
		g_autofree char *scheme = proxy_part(value, "scheme");
		g_autofree char *host = proxy_part(value, "host");
		g_autofree char *port = proxy_part(value, "port");
		bool is_plain_http = !scheme || g_ascii_strcasecmp(scheme, "http") == 0;
		int ports[] = { port		? (int)g_ascii_strtoll(port, NULL, 10)
				: is_plain_http ? HTTP_PORT
						: HTTPS_PORT,
				CURLS_PROXY_PORT };

		for (int i = 0; host && i < (port ? 1 : 2); i++)
			g_ptr_array_add(proxies,
					g_memdup2(&(struct proxy){ g_ascii_strdown(host, -1),
								   ports[i], is_plain_http },
						  sizeof(struct proxy)));
	}
	return proxies;
}

char *proxy_password(const char *value)
{
	return proxy_part(value, "password");
}
