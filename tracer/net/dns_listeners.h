/*
 * The command's name lookups pass through the relay, which is the one way to learn host names that
 * works for glibc, musl, c-ares and Go alike. For each DNS server the relay gets a listener: a
 * local socket that the command's queries are redirected to. This is the monitor's table of those,
 * and of the sockets that may use them. Any thread may call these.
 */
#pragma once

#include "tracer/net/sockaddr.h"
#include "tracer/tracee/caller.h"
#include "tracer/tracee/tasks.h"

/* @relay is the channel to the relay. */
struct dns_listeners *dns_listeners_new(int relay);

/* Rewrites @server to its listener for sockets of @type. Returns -errno if it cannot be reached. */
int dns_redirect(struct dns_listeners *listeners, int type, struct endpoint *server);
/* Rewrites a listener's address back to its server's, and leaves any other alone. */
void dns_restore_source(struct dns_listeners *listeners, struct endpoint *source);

/* Lets @socket ask questions, in the caller's name. Binds it if it has no port yet. */
int dns_admit(struct dns_listeners *listeners, int socket, int type, const struct caller *caller);
bool dns_has_admitted(struct dns_listeners *listeners, int socket);

struct dns_client {
	int64_t process;
	struct program *program; /* a reference; may be NULL */
};

/* Who was admitted with this port, if anyone. */
bool dns_find_client(struct dns_listeners *listeners, int type, int port, struct dns_client *ret);
