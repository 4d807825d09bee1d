#include "tracer/net/sockaddr.h"

#include <stddef.h>

static void parse_unix(struct endpoint *e)
{
	size_t length = e->length - offsetof(struct sockaddr_un, sun_path);

	if (!length || length > sizeof(e->raw.un.sun_path))
		return;
	memcpy(e->name, e->raw.un.sun_path, length);
	e->name[length] = '\0';
	e->kind = e->name[0] ? ENDPOINT_PATH : ENDPOINT_ABSTRACT;
	for (size_t i = 0; e->kind == ENDPOINT_ABSTRACT && i < length; i++)
		if (!e->name[i])
			e->name[i] = '@';
}

void endpoint_parse(struct endpoint *e)
{
	e->kind = e->length ? ENDPOINT_OTHER : ENDPOINT_NONE;
	if (e->length < sizeof(sa_family_t))
		return;

	sa_family_t family = e->raw.any.sa_family;

	if (family == AF_UNSPEC) {
		e->kind = ENDPOINT_NONE;
	} else if (family == AF_UNIX) {
		parse_unix(e);
	} else if (family == AF_INET && e->length >= sizeof(e->raw.v4)) {
		e->kind = ENDPOINT_IP;
		e->ip = ip_from_v4(&e->raw.v4.sin_addr);
		e->port = ntohs(e->raw.v4.sin_port);
	} else if (family == AF_INET6 &&
		   e->length >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		e->kind = ENDPOINT_IP;
		memcpy(e->ip.bytes, &e->raw.v6.sin6_addr, sizeof(e->ip.bytes));
		e->port = ntohs(e->raw.v6.sin6_port);
	}
}

void endpoint_set(struct endpoint *e, const struct ip *ip, int port)
{
	if (e->raw.any.sa_family == AF_INET) {
		memcpy(&e->raw.v4.sin_addr, ip->bytes + 12, sizeof(e->raw.v4.sin_addr));
		e->raw.v4.sin_port = htons((uint16_t)port);
	} else {
		memcpy(&e->raw.v6.sin6_addr, ip->bytes, sizeof(ip->bytes));
		e->raw.v6.sin6_port = htons((uint16_t)port);
	}
	endpoint_parse(e);
}

struct endpoint endpoint_make(const struct ip *ip, int port)
{
	struct endpoint e = { 0 };

	e.raw.any.sa_family = ip_is_v4(ip) ? AF_INET : AF_INET6;
	e.length = ip_is_v4(ip) ? sizeof(e.raw.v4) : sizeof(e.raw.v6);
	endpoint_set(&e, ip, port);
	return e;
}

struct endpoint endpoint_make_unix(const char *path)
{
	struct endpoint e = { .raw.un.sun_family = AF_UNIX };
	size_t length = MIN(strlen(path), sizeof(e.raw.un.sun_path));

	e.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
	memcpy(e.raw.un.sun_path, path, length);
	return e;
}

struct endpoint endpoint_of_socket(int socket)
{
	struct endpoint e = { .length = sizeof(e.raw) };

	if (getsockname(socket, &e.raw.any, &e.length) == 0)
		endpoint_parse(&e);
	return e;
}

struct endpoint endpoint_of_peer(int socket)
{
	struct endpoint e = { .length = sizeof(e.raw) };

	if (getpeername(socket, &e.raw.any, &e.length) == 0)
		endpoint_parse(&e);
	return e;
}

int endpoint_find_source(const struct endpoint *to, struct endpoint *ret)
{
	AUTO_CLOSE int probe = socket(to->raw.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (probe < 0 || connect(probe, &to->raw.any, to->length) < 0)
		return -errno;
	*ret = endpoint_of_socket(probe);
	endpoint_set(ret, &ret->ip, 0);
	return 0;
}

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	if (a->kind == ENDPOINT_IP && b->kind == ENDPOINT_IP)
		return a->port == b->port && ip_equal(&a->ip, &b->ip);
	return a->length == b->length && memcmp(&a->raw, &b->raw, a->length) == 0;
}

int socket_option(int socket, int option)
{
	int value;
	socklen_t size = sizeof(value);

	return getsockopt(socket, SOL_SOCKET, option, &value, &size) < 0 ? -errno : value;
}
