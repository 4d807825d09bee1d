/* Socket addresses as programs pass them. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "agenttrace/common/address.h"

enum {
	DISCARD_PORT = 9,
	DNS_PORT = 53,
};

struct endpoint {
	enum {
		ENDPOINT_NONE, /* no address, or AF_UNSPEC */
		ENDPOINT_IP,
		ENDPOINT_PATH,
		ENDPOINT_ABSTRACT,
		ENDPOINT_OTHER, /* another family, or too short for its own */
	} kind;
	struct ip ip;
	int port;
	/* A path, or an abstract name with an @ for each NUL. */
	char name[sizeof(((struct sockaddr_un *)0)->sun_path) + 1];

	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un un;
		struct sockaddr_storage storage;
	} raw;
	socklen_t length;
};

/* Fills in the rest from raw and length. */
void endpoint_parse(struct endpoint *endpoint);
/* Changes an IP endpoint, in the family that it has. */
void endpoint_set(struct endpoint *endpoint, const struct ip *ip, int port);
struct endpoint endpoint_make(const struct ip *ip, int port);
struct endpoint endpoint_make_unix(const char *path);
/* The address that @socket is bound to; of kind NONE on failure. */
struct endpoint endpoint_of_socket(int socket);
struct endpoint endpoint_of_peer(int socket);
/* Our own end of the route to @to, with port 0. Nothing is sent. Returns -errno on failure. */
int endpoint_find_source(const struct endpoint *to, struct endpoint *ret);
bool endpoint_equal(const struct endpoint *a, const struct endpoint *b);

/* An int at the level SOL_SOCKET, or -errno. */
int socket_option(int socket, int option);
