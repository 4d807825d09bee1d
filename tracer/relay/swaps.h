/* Putting the real values in place of placeholders, in a request's headers. */
#pragma once

#include "agenttrace/policy/credentials.h"
#include "tracer/relay/http.h"

/* Where a request goes. */
struct destination {
	const char *host; /* NULL if no credential may go there */
	int port;
	bool is_by_proxy; /* that the user has set */
};

/* Whether some credential is for @host, which is NULL for any, and @port. */
bool swaps_concern(const GPtrArray *credentials, const char *host, int port);

/*
 * Returns whether it changed a header. For each text that it has put in, @echoes gets one that can
 * take its place if the server sends it back.
 */
bool swaps_apply(const GPtrArray *credentials, struct destination to, struct http_reader *request,
		 GHashTable *echoes);
/* Replaces those texts in @bytes. Returns how many of the last bytes could be the start of one. */
size_t swaps_hide_echoes(GHashTable *echoes, uint8_t *bytes, size_t size);

/* A credential whose placeholder is in @request, and which is not for @host; or NULL. */
const struct credential *swaps_find_stray(const GPtrArray *credentials, const char *host,
					  const struct http_reader *request);
