/* Judging sockets, connections and listeners. */
#include <linux/netlink.h>

#include "tracer/judge/judge.h"

static const char unusual[] = "only TCP, UDP and UNIX sockets can be held to a profile";

static bool is_ordinary(int domain, int type, int protocol)
{
	if (domain == AF_INET || domain == AF_INET6)
		return (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) ||
		       (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP));
	/* getaddrinfo asks netlink which addresses the machine has. */
	return domain == AF_UNIX || (domain == AF_NETLINK && protocol == NETLINK_ROUTE);
}

struct verdict judge_socket(const struct judge *judge, const struct call *call)
{
	int domain = (int)call->args[0], protocol = (int)call->args[2];
	int type = (int)call->args[1] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (is_ordinary(domain, type, protocol))
		return (struct verdict){ OUTCOME_ALLOW };
	/* Go tries Multipath TCP first, and takes this answer to mean plain TCP. */
	if (protocol == IPPROTO_MPTCP)
		return (struct verdict){ OUTCOME_PRETEND, EPROTONOSUPPORT };
	return (struct verdict){ OUTCOME_REFUSE, EACCES, .guard = unusual };
}

/* A source route would make the packet's first stop an address that was never judged. */
struct verdict judge_socket_option(const struct judge *judge, const struct call *call)
{
	int level = (int)call->args[1], option = (int)call->args[2];

	if (level == IPPROTO_IP ? option == IP_OPTIONS && call->args[4]
				: level == IPPROTO_IPV6 &&
					  (option == IPV6_RTHDR || option == IPV6_2292PKTOPTIONS))
		return (struct verdict){ OUTCOME_REFUSE, EPERM,
					 .guard = "source routes cannot be held to a profile" };
	return (struct verdict){ OUTCOME_ALLOW };
}

static void judge_ip(struct trial *trial, enum rule_kind kind)
{
	const struct call *call = trial->call;
	const struct net_call *net = &call->net;
	struct peer peer = { net->to.ip, net->to.port, (const char *const *)net->names,
			     net->is_this_machine };
	struct decision decision =
		decide(trial->judge->policy, &(struct request){ kind, .peer = &peer });
	struct ip_text address = ip_format(&net->to.ip);

	trial->verdict.route_only = net->is_probe && !decision.allowed;
	/*
	 * Each question to port 53 is judged as it comes, and Go connects there only for a route.
	 */
	if (call_address_is_harmless(call) ||
	    (net->is_lookup && net->type == SOCK_DGRAM && call->action == ACT_CONNECT))
		return;
	/* To sort the addresses of localhost, getaddrinfo connects a datagram socket to each. */
	if (!decision.rule && net->is_unserved && call->action == ACT_CONNECT) {
		pretend(trial, ECONNREFUSED);
		return;
	}
	refuse_unless(trial, decision,
		      &(struct need){ kind, NULL,
				      host_name_is_plain(net->host) ? net->host : address.text,
				      net->to.port ?: -1 });
}

static struct verdict judge_address(const struct judge *judge, const struct call *call,
				    enum rule_kind kind)
{
	const struct net_call *net = &call->net;
	struct trial trial = { judge, call };
	bool has_file = net->to.kind == ENDPOINT_PATH;

	if (call_is_bound_to_fail(call) && (net->socket < 0 || (has_file && call->at.dir < 0)))
		pretend(&trial, call->predicted);
	else if (!net->has_address)
		;
	else if (net->to.kind == ENDPOINT_IP)
		judge_ip(&trial, kind);
	else if (!has_file && net->to.kind != ENDPOINT_ABSTRACT)
		refuse(&trial, EACCES, unusual);
	else if (!call_address_is_harmless(call))
		require(&trial, (struct request){ kind, has_file ? call->at.path : net->to.name },
			has_file ? &call->at : NULL);
	return trial.verdict;
}

struct verdict judge_connect(const struct judge *judge, const struct call *call)
{
	return judge_address(judge, call, RULE_CONNECT);
}

struct verdict judge_listen(const struct judge *judge, const struct call *call)
{
	const char *path = call->at.path;
	struct trial trial = { judge, call };

	if (call->at.dir < 0)
		return judge_address(judge, call, RULE_LISTEN);

	/* A socket's file is a new name like any other, unless a rule speaks of it as a socket. */
	struct decision as_file = decide_on_file(
		&trial, (struct request){ RULE_WRITE, path, .write = WRITE_NAME }, &call->at);
	struct decision as_socket = decide_path(judge->policy, RULE_LISTEN, path);

	if (as_socket.rule && (as_file.allowed || !as_file.rule))
		refuse_unless(&trial, as_socket, &(struct need){ RULE_LISTEN, path });
	else
		refuse_unless(&trial, as_file, &(struct need){ RULE_WRITE, path });
	return trial.verdict;
}
