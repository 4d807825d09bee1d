/* Judging sockets, connections and listeners. */
#include <linux/netlink.h>

#include "tracer/judge/judge.h"

static const char unusual[] = "only TCP, UDP and UNIX sockets can be held to a profile";

static const char live_page[] = "that is agenttrace's live page, which no session may reach";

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

/* Whether a rule covers the server, though not for QUIC. If so, it has given the verdict. */
static bool holds_quic_back(struct trial *trial, struct peer peer)
{
	peer.is_udp = false;
	if (!decide(trial->judge->policy, &(struct request){ RULE_CONNECT, .peer = &peer }).allowed)
		return false;
	/* getaddrinfo connects there too, to sort addresses. */
	if (trial->call->action == ACT_CONNECT)
		trial->verdict.route_only = trial->verdict.needs_no_rule = true;
	else if (
		!refuse(trial, EACCES,
			"the host's name cannot be checked in QUIC, which needs a rule like: connect udp:HOST:PORT"))
		trial->verdict.probe = PROBE_HARMLESS;
	return true;
}

static bool needs_no_rule(const struct call *call, struct decision decision)
{
	const struct net_call *net = &call->net;

	/* Each question to port 53 is judged as it comes, and Go connects there only for a route.
	 */
	if (net->is_lookup && net->type == SOCK_DGRAM && call->action == ACT_CONNECT)
		return true;
	return call_address_is_harmless(call) &&
	       (net->role != PEER_PROXY || decision.allowed || !decision.rule);
}

static struct need need_of(const struct net_call *net, enum rule_kind kind, const char *address)
{
	return (struct need){ kind, NULL, host_name_is_plain(net->host) ? net->host : address,
			      net->to.port ?: -1 };
}

/* As if the address had no other name than the one that the caller meant. */
static struct decision decide_by_host(const struct trial *trial)
{
	const struct net_call *net = &trial->call->net;
	struct peer peer = { net->to.ip, net->to.port, (const char *[]){ net->host, NULL },
			     net->is_this_machine };

	return decide(trial->judge->policy, &(struct request){ RULE_CONNECT, .peer = &peer });
}

static void judge_ip(struct trial *trial, enum rule_kind kind)
{
	const struct call *call = trial->call;
	const struct net_call *net = &call->net;
	struct peer peer = { net->to.ip, net->to.port, (const char *const *)net->names,
			     net->is_this_machine, net->type == SOCK_DGRAM };
	struct decision decision =
		decide(trial->judge->policy, &(struct request){ kind, .peer = &peer });
	struct ip_text address = ip_format(&net->to.ip);
	struct need need = need_of(net, kind, address.text);

	trial->verdict.route_only = net->is_probe && !decision.allowed;
	trial->verdict.is_by_other_name =
		net->is_relayed && decision.allowed && !decide_by_host(trial).allowed;
	if (needs_no_rule(call, decision) ||
	    (kind == RULE_CONNECT && peer.is_udp && !decision.rule && holds_quic_back(trial, peer)))
		return;
	if (net->role == PEER_OTHER_PROXY)
		refuse(trial, EACCES,
		       "the hosts behind a SOCKS or https:// proxy cannot be checked; use an http:// one");
	/* To sort the addresses of localhost, getaddrinfo connects a datagram socket to each. */
	else if (!decision.rule && net->is_unserved && call->action == ACT_CONNECT)
		pretend(trial, ECONNREFUSED);
	else if (!decision.rule && net->is_too_late)
		trial->verdict.is_dropped = true;
	else
		refuse_unless(trial, decision, &need);
}

struct verdict judge_request(const struct judge *judge, const struct call *call)
{
	const struct request_message *request = call->request.message;
	struct trial trial = { judge, call };
	struct ip_text address = ip_format(&call->net.to.ip);
	struct need need = need_of(&call->net, RULE_CONNECT, address.text);
	bool is_to_proxy = call->net.role == PEER_PROXY && !request->via;

	if (call->net.is_live_page)
		refuse(&trial, EACCES, live_page);
	else if (request->kind < REQUEST_UNREADABLE)
		refuse_unless(&trial, decide_by_host(&trial), &need);
	else if (request->kind >= REQUEST_FAILED ||
		 (request->kind == REQUEST_UNREADABLE &&
		  (is_to_proxy || !decide_by_host(&trial).allowed)))
		refuse(&trial, EACCES, request->text ?: "it cannot be read");
	trial.verdict.probe = request->kind == REQUEST_ABANDONED ? PROBE_OF_WRITING : NO_PROBE;
	return trial.verdict;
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
	else if (net->is_live_page)
		refuse(&trial, EACCES, live_page);
	else if (net->to.kind == ENDPOINT_IP)
		judge_ip(&trial, kind);
	else if (!has_file && net->to.kind != ENDPOINT_ABSTRACT)
		refuse(&trial, EACCES, unusual);
	else if (net->role == PEER_AGENT && !decide_path(judge->policy, kind, call->at.path).rule)
		trial.verdict.is_filtered = trial.verdict.needs_no_rule = true;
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
