/* The servers that are special to the relay: proxies, hosts with a credential, and ssh-agents. */
#pragma once

#include "tracer/net/sockaddr.h"
#include "tracer/transport/messages.h"

/* @peers holds struct peer_message in each of these, and may be NULL. */

/* What the server at @to is. @names lead there, and may be NULL. */
enum peer_role peers_role_at(const GPtrArray *peers, const struct endpoint *to, char *const *names,
			     bool is_this_machine);
/* Whether one with @role has the name, or the socket's path, @host; which is NULL for any. */
bool peers_have(const GPtrArray *peers, enum peer_role role, const char *host);
