#include "tracer/net/peers.h"

static bool is_at(const struct peer_message *peer, const struct ip *ip, char *const *names)
{
	struct ip its;

	if (ip_parse(peer->host, &its))
		return ip_equal(&its, ip);
	if (streq(peer->host, "localhost"))
		return ip_is_loopback(ip);
	return names && g_strv_contains((const char *const *)names, peer->host);
}

enum peer_role peers_role_at(const GPtrArray *peers, const struct endpoint *to, char *const *names)
{
	enum peer_role role = PEER_ORDINARY;

	for (guint i = 0; peers && i < peers->len; i++) {
		const struct peer_message *peer = peers->pdata[i];

		if (peer->role != PEER_AGENT && peer->port == to->port &&
		    is_at(peer, &to->ip, names))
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
