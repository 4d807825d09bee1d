/* The rule for a host, an address or a socket. */
#include "agenttrace/common/glob.h"
#include "learner/widen.h"

enum {
	FIRST_EPHEMERAL_PORT = 32768,
};

struct widened widen_endpoint(const struct use *use, enum rule_kind need)
{
	const char *host = use->host;
	int port = use->port;
	struct ip ip = { 0 };
	bool is_address = ip_parse(host, &ip);
	bool loopback = is_address ? ip_is_loopback(&ip) : streq(host, "localhost");
	struct widened rule = { SECTION_NETWORK, need };
	bool is_well_known = port > 0 && port < FIRST_EPHEMERAL_PORT;

	/* On a port that the kernel chose, it is a test's server, which needs no other machine. */
	if (need == RULE_LISTEN && (loopback || (ip_is_any(&ip) && !is_well_known)))
		rule.glob = g_strdup("localhost:*");
	else if (need == RULE_LISTEN)
		rule.glob = endpoint_format(host, is_well_known ? port : -1);
	else if (port < 0 && !loopback) /* only its lookup was seen */
		rule.glob = endpoint_format(host, HTTPS_PORT);
	else if (port)
		rule.glob = g_strdup(use->path);
	if (need == RULE_CONNECT && loopback && port <= 0)
		return widened_leave_out(rule, "a way out: ", "every server on this machine");
	if (need == RULE_CONNECT && loopback && port == SSH_PORT)
		return widened_leave_out(rule, "a way out: ", "ssh to this machine");
	if (need == RULE_CONNECT && ip_is_cloud_metadata(&ip))
		return widened_leave_out(rule, "a way out: ", "the cloud's credentials");
	return rule;
}

struct widened widen_socket(struct widener *w, const struct use *use, enum rule_kind need)
{
	const struct sensitive *row = sensitive_find(w->sensitive, SENSITIVE_WAY_OUT, use->path);
	struct widened rule = { SECTION_NETWORK, need, glob_quote(use->path) };

	if (row && need == RULE_CONNECT)
		return widened_leave_out(rule, "a way out: ", row->what);
	if (need == RULE_CONNECT && !sensitive_find(w->sensitive, SENSITIVE_SERVICE, use->path))
		return widened_leave_out(
			rule, "perhaps a way out: ", "its server is outside the sandbox");
	/*
	 * An abstract socket's name tends to end in a pid or a random part, so keep only its start.
	 */
	if (need == RULE_LISTEN) {
		g_free(rule.glob);
		rule.glob = g_strdup_printf(
			"%.*s*/**", (int)strspn(use->path, "@/-_." G_CSET_a_2_z), use->path);
	}
	return rule;
}
