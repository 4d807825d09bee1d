/* Telling a protocol by a client's first bytes, and reading the host names in it. */
#pragma once

#include "agenttrace/common/util.h"

enum protocol {
	PROTOCOL_UNDECIDED, /* so far they name no host, whatever they turn out to be */
	PROTOCOL_TLS,
	PROTOCOL_HTTP,
	PROTOCOL_OLD_HTTP, /* or something like it: a request with no version */
	PROTOCOL_OTHER,
};

/* Whatever some server might take for TLS or HTTP counts as that, however ill-formed. */
enum protocol sniff(const uint8_t *bytes, size_t size);

/* A host's name in lower case and with no closing dot, or an address; else NULL. To g_free(). */
char *sniff_host(const char *text, size_t length);
/* The same for HOST or HOST:PORT. *@port stays as it is if there is none. */
char *sniff_authority(const char *text, size_t length, int *port);
/* The same for an absolute URL, whose scheme gives the port that it lacks. */
char *sniff_url(const char *url, int *ret_port);
