#include "tracer/relay/swaps.h"

#include "agenttrace/common/glob.h"

#define BASIC "basic "

enum {
	MOST_ECHOES = 64,
};

bool swaps_concern(const GPtrArray *credentials, const char *host, int port)
{
	FOR_EACH_PTR(const struct credential, credential, credentials)
		if (!credential->is_for_proxy && credential->port == port &&
		    (!host || streq(credential->host, host)))
			return true;
	return false;
}

/* Servers commonly send these back, keep them, or act on them. */
static bool may_hold_a_secret(const struct http_header *header)
{
	static const char *const others[] = {
		"host",
		"origin",
		"referer",
		"user-agent",
		"accept*",
		"content-*",
		"access-control-*",
		"*request-id",
		"*correlation-id",
		"*trace*",
		"range",
		"if-*",
		"x-forwarded-*",
		"forwarded",
		"*-meta-*",
		"idempotency-key",
		"sec-websocket-*",
	};
	g_autofree char *name = g_ascii_strdown(header->name, -1);

	FOR_EACH(other, others)
		if (wildcard_match(*other, name))
			return false;
	return true;
}

/* The "USER:PASSWORD" in @value, or NULL. */
static char *decode_basic(const char *value)
{
	size_t size = 0;
	g_autofree guchar *bytes = g_ascii_strncasecmp(value, BASIC, strlen(BASIC)) == 0
					   ? g_base64_decode(value + strlen(BASIC), &size)
					   : NULL;

	return size && !memchr(bytes, '\0', size) ? g_strndup((char *)bytes, size) : NULL;
}

static void note_echo(GHashTable *echoes, const char *real, const char *stand_in)
{
	if (strlen(real) >= SHORTEST_RECOGNISED && strlen(stand_in) >= strlen(real))
		g_hash_table_insert(echoes, g_strdup(real), g_strdup(stand_in));
}

static bool is_for(const struct credential *credential, struct destination to, bool is_to_proxy)
{
	if (is_to_proxy || credential->is_for_proxy)
		return is_to_proxy && credential->is_for_proxy && to.is_by_proxy;
	return credential->port == to.port && streq(credential->host, to.host);
}

/* Returns the text with the real values, or NULL if it has no placeholder. */
static char *swap_in(const GPtrArray *credentials, struct destination to, bool is_to_proxy,
		     const char *given, GHashTable *echoes)
{
	GString *text = g_string_new(given);

	FOR_EACH_PTR(const struct credential, credential, credentials)
		if (is_for(credential, to, is_to_proxy) &&
		    g_string_replace(text, credential->placeholder, credential->real, 0))
			note_echo(echoes, credential->real, credential->placeholder);
	return g_string_free(text, streq(text->str, given));
}

static char *swap_header(const GPtrArray *credentials, struct destination to,
			 const struct http_header *header, GHashTable *echoes)
{
	bool is_to_proxy = http_header_is(header, "proxy-authorization");
	char *plain = swap_in(credentials, to, is_to_proxy, header->value, echoes);
	g_autofree char *login = plain ? NULL : decode_basic(header->value);
	g_autofree char *real = login ? swap_in(credentials, to, is_to_proxy, login, echoes) : NULL;

	if (!real)
		return plain;

	g_autofree char *encoded = g_base64_encode((guchar *)real, strlen(real));

	note_echo(echoes, encoded, header->value + strlen(BASIC));
	return g_strconcat("Basic ", encoded, NULL);
}

bool swaps_apply(const GPtrArray *credentials, struct destination to, struct http_reader *request,
		 GHashTable *echoes)
{
	bool has_changed = false;

	FOR_EACH_HEADER(header, request) {
		char *value = credentials->len && g_hash_table_size(echoes) < MOST_ECHOES &&
					      header->name && may_hold_a_secret(header)
				      ? swap_header(credentials, to, header, echoes)
				      : NULL;

		if (value) {
			g_free(header->value);
			header->value = value;
			has_changed = true;
		}
	}
	/* An echo could not be found in a compressed answer. */
	FOR_EACH_HEADER(header, request)
		if (has_changed && (http_header_is(header, "accept-encoding") ||
				    http_header_is(header, "sec-websocket-extensions")))
			g_clear_pointer(&header->name, g_free);
	return has_changed;
}

size_t swaps_hide_echoes(GHashTable *echoes, uint8_t *bytes, size_t size)
{
	GHashTableIter each;
	void *real, *stand_in;
	size_t begun = 0;

	for (g_hash_table_iter_init(&each, echoes);
	     size && g_hash_table_iter_next(&each, &real, &stand_in);) {
		size_t length = strlen(real);

		for (uint8_t *at = bytes;
		     (at = memmem(at, size - (size_t)(at - bytes), real, length)); at += length)
			memcpy(at, stand_in, length);
		for (size_t part = MIN(length - 1, size); part > begun; part--)
			if (memcmp(bytes + size - part, real, part) == 0)
				begun = part;
	}
	return begun;
}

static bool holds(const struct http_reader *request, const char *placeholder)
{
	FOR_EACH_HEADER(header, request) {
		g_autofree char *login = decode_basic(header->value);

		if (strstr(header->value, placeholder) || (login && strstr(login, placeholder)))
			return true;
	}
	return strstr(request->target->str, placeholder);
}

const struct credential *swaps_find_stray(const GPtrArray *credentials, const char *host,
					  const struct http_reader *request)
{
	FOR_EACH_PTR(const struct credential, credential, credentials)
		if (!credential->is_for_proxy &&
		    strlen(credential->placeholder) >= SHORTEST_RECOGNISED &&
		    !credentials_let_go_to(credentials, credential, host) &&
		    holds(request, credential->placeholder))
			return credential;
	return NULL;
}
