/* Judging the questions that reach the DNS relay. */
#include "tracer/monitor/actions.h"
#include "tracer/monitor/ask.h"
#include "tracer/net/host_names.h"
#include "tracer/net/servers.h"
#include "tracer/net/sockaddr.h"
#include "tracer/relay/dns.h"

/* The resolver passes a name on to whoever owns its domain, so even asking can leak. */
static struct decision decide_name(const struct session *session, const char *name,
				   char **ret_target)
{
	g_autofree char *shorter = names_without_search_domain(session->names, name);
	struct decision decision = policy_host(session->policy, name);
	struct ip ip;

	if (dns_reverse_address(name, &ip)) {
		const char *likeliest;
		g_auto(GStrv) known = names_of(session->names, &ip, 0, &likeliest);

		return (struct decision){ decision.allowed || known || !ip_is_public(&ip) };
	}
	if (!host_name_is_plain(name))
		return (struct decision){ 0 };
	if (!decision.rule && shorter)
		decision = policy_host(session->policy, shorter);
	if (!decision.rule)
		decision.allowed = asker_allows_host(session->asker, name, false);
	*ret_target = g_strdup(shorter && strchr(shorter, '.') ? shorter : name);
	return decision;
}

static void judge_lookup(struct session *session, const struct ip *server, struct event *event,
			 char **ret_text)
{
	struct peer peer = { *server, DNS_PORT, NULL,
			     servers_is_this_machine(session->servers, server) };
	struct decision decision = { true };
	g_autofree char *target = NULL;

	if (!names_is_resolver(session->names, server))
		decision = policy_peer(session->policy, RULE_CONNECT, &peer);

	int port = decision.allowed ? -1 : DNS_PORT;

	if (!decision.allowed)
		target = g_strdup(event->addr);
	else
		decision = event->host ? decide_name(session, event->host, &target)
				       : (struct decision){ 0 };
	if (decision.allowed)
		return;
	event->verdict = session->enforcing ? VERDICT_DENY : VERDICT_WOULD_DENY;
	if (decision.rule)
		event->reason = *ret_text = policy_describe(session->policy, decision.rule);
	else if (target)
		event->missing =
			(struct need){ RULE_CONNECT, NULL, *ret_text = g_strdup(target), port };
	else
		event->reason = "it asks for no name that a rule could allow";
}

void enforce_lookup(struct session *session, const struct ip *server, struct event *event,
		    char **ret_text)
{
	judge_lookup(session, server, event, ret_text);
	if (!session->asker || !need_is_set(&event->missing) || !asker_wait(session->asker, event))
		return;
	g_clear_pointer(ret_text, g_free);
	event->missing = (struct need){ 0 };
	event->verdict = VERDICT_ALLOW;
	judge_lookup(session, server, event, ret_text);
}
