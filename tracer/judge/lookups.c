/* Judging DNS questions. A resolver passes a name on to its domain's owner, so asking can leak. */
#include "tracer/judge/judge.h"

static bool may_ask_server(struct trial *trial)
{
	const struct net_call *net = &trial->call->net;
	struct peer peer = { net->to.ip, DNS_PORT, NULL, net->is_this_machine };
	struct ip_text address = ip_format(&peer.ip);

	return net->is_resolver ||
	       refuse_unless(trial,
			     decide(trial->judge->policy,
				    &(struct request){ RULE_CONNECT, .peer = &peer }),
			     &(struct need){ RULE_CONNECT, NULL, address.text, DNS_PORT });
}

static struct decision decide_name(const struct trial *trial, const char *name)
{
	return decide(trial->judge->policy, &(struct request){ RULE_CONNECT, .lookup = name });
}

static bool may_ask_name(struct trial *trial)
{
	static const char no_name[] = "it asks for no name that a rule could allow";
	const struct dns_call *dns = &trial->call->dns;

	/*
	 * An address that a name has led to, or that stays on site, tells the resolver nothing new.
	 */
	if (dns->is_reverse)
		return dns->is_known_address || !ip_is_public(&dns->address) ||
		       decide_name(trial, dns->name).allowed || refuse(trial, EACCES, no_name);
	if (!host_name_is_plain(dns->name))
		return refuse(trial, EACCES, no_name);

	struct decision decision = decide_name(trial, dns->name);
	const char *meant =
		dns->short_name && strchr(dns->short_name, '.') ? dns->short_name : dns->name;

	if (!decision.rule && dns->short_name)
		decision = decide_name(trial, dns->short_name);
	decision.allowed |= dns->is_for_proxy && !decision.rule;
	return refuse_unless(trial, decision, &(struct need){ RULE_CONNECT, NULL, meant, -1 });
}

struct verdict judge_dns_question(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };

	if (may_ask_server(&trial))
		may_ask_name(&trial);
	return trial.verdict;
}
