/* Reading https_proxy and the other variables that name the user's proxies. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* What a proxy's variable says. */
struct proxy {
	char *host;
	int port;
	bool is_plain_http;
};

/* The struct proxies that @environment names, which the array owns. */
GPtrArray *proxies_find(char **environment);
/* The password in such a variable's @value, as it is written there, to g_free(); or NULL. */
char *proxy_password(const char *value); /* Accepts NULL. */
