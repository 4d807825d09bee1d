/*
 * Name lookups pass through the monitor, which is the one way to learn host names that works
 * for glibc, musl, c-ares and Go alike. Each DNS server gets a door: a local socket of ours that
 * the command's queries are redirected to. Callers hold the session lock.
 */
#pragma once

#include "tracer/monitor/session.h"
#include "tracer/net/sockaddr.h"

struct relay;

struct relay *relay_new(struct session *session);

/* Rewrites @server to its door for sockets of @type. Returns -errno if it cannot be reached. */
int relay_redirect(struct relay *relay, int type, struct endpoint *server);
/* Rewrites a door's address back to its server's, and leaves any other alone. */
void relay_disguise(struct relay *relay, struct endpoint *source);

/* Doors serve only the sockets that were admitted, and record queries as those of the caller. */
void relay_admit(struct relay *relay, int socket, int type, const struct event *caller);
bool relay_has_admitted(struct relay *relay, int socket);
