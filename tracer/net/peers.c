#include "tracer/net/peers.h"

/* A server on this machine may listen on all its addresses. */
static bool is_at(const struct peer_message *peer, const struct ip *ip, char *const *names,
		  bool is_this_machine)
{
	struct ip its = ip_presumed_for(peer->host);

	if (ip_is_loopback(&its))
		return is_this_machine;
	return (ip_parse(peer->host, &its) && ip_equal(&its, ip)) ||
	       (names && g_strv_contains((const char *const *)names, peer->host));
}

enum peer_role peers_role_at(const GPtrArray *peers, const struct endpoint *to, char *const *names,
			     bool is_this_machine)
{
	enum peer_role role = PEER_ORDINARY;

	for (guint i = 0; peers && i < peers->len; i++) {
		const struct peer_message *peer = peers->pdata[i];

		if (peer->role != PEER_AGENT && peer->port == to->port &&
		    is_at(peer, &to->ip, names, is_this_machine))
			role = MAX(role, peer->role);
	}
	return role;
}

bool peers_have(const GPtrArray *peers, enum peer_role role, const char *host)
{
	for (guint i = 0; peers && i < peers->len; i++) {
		const struct peer_message *peer = peers->pdata[i];

		if (peer->role == role && (!host || streq(peer->host, host)))
			return true;
	}
	return false;
}
