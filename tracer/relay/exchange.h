/* One DNS datagram and its reply, or all the queries on one connection. Each has a thread. */
#pragma once

#include "tracer/net/sockaddr.h"

/* A socket on which queries for one server arrive. It is a GLib atomic rc box. */
struct listener {
	int socket;
	int type;
	struct endpoint server;
	struct endpoint local;
};

void listener_unref(struct listener *listener);

/* Takes what waits at @listener, and serves it in the background. */
void exchange_accept(struct listener *listener);
