/* IP addresses. IPv4 is held in its mapped form, so that one address has one spelling. */
#pragma once

#include <netinet/in.h>

#include "agenttrace/common/util.h"

enum {
	SSH_PORT = 22,
	HTTP_PORT = 80,
	HTTPS_PORT = 443,
	OTHER_HTTPS_PORT = 8443,
};

struct ip {
	uint8_t bytes[16];
};

struct ip_text {
	char text[INET6_ADDRSTRLEN];
};

struct ip ip_from_v4(const void *four_bytes);
bool ip_parse(const char *text, struct ip *ret);
/* The address that @host spells, if any; else loopback for localhost, and a public one for the
 * rest. */
struct ip ip_presumed_for(const char *host);
struct ip_text ip_format(const struct ip *ip);

bool ip_equal(const struct ip *a, const struct ip *b);
/* @bits counts from the start of the 16 bytes, for IPv4 too. */
bool ip_in_network(const struct ip *ip, const struct ip *network, unsigned bits);
/* The same for all the addresses in a network of that size, and seldom for others. */
unsigned ip_network_hash(const struct ip *ip, unsigned bits);

bool ip_is_v4(const struct ip *ip);
bool ip_is_any(const struct ip *ip);
bool ip_is_loopback(const struct ip *ip);
/* False for loopback, private, link-local, multicast and other addresses that stay on site. */
bool ip_is_public(const struct ip *ip);
/* Whether it is the address at which clouds hand out credentials. */
bool ip_is_cloud_metadata(const struct ip *ip);

/* "host:port", with brackets around an IPv6 address; a negative @port gives a star. */
char *endpoint_format(const char *host, int port);

/*
 * Whether @name can go into a rule as it is. The command chooses the names that it looks up, and a
 * star in one would become a wildcard there.
 */
bool host_name_is_plain(const char *name); /* Accepts NULL. */
