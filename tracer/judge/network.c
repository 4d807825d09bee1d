/* Judging sockets, connections and listeners. */
#include <linux/netlink.h>

#include "tracer/judge/judge.h"
#include "tracer/monitor/ask.h"

static bool is_ordinary(int domain, int type, int protocol)
{
	if (domain == AF_INET || domain == AF_INET6)
		return (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) ||
		       (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP));
	/* getaddrinfo asks netlink which addresses the machine has. */
	return domain == AF_UNIX || (domain == AF_NETLINK && protocol == NETLINK_ROUTE);
}

void judge_socket(struct request *req)
{
	int domain = (int)req->args[0], protocol = (int)req->args[2];
	int type = (int)req->args[1] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (is_ordinary(domain, type, protocol))
		return;
	/* Go tries Multipath TCP first, and takes this answer to mean plain TCP. */
	if (protocol == IPPROTO_MPTCP)
		req->event.result = EPROTONOSUPPORT;
	req->event.detail = request_keep(
		req, g_strdup_printf("family %d, type %d, protocol %d", domain, type, protocol));
	refuse(req, EACCES, "only TCP, UDP and UNIX sockets can be held to a profile");
}

/* A source route would make the packet's first stop an address that was never judged. */
void judge_socket_option(struct request *req)
{
	int level = (int)req->args[1], option = (int)req->args[2];

	if (level == IPPROTO_IP ? option == IP_OPTIONS && req->args[4]
				: level == IPPROTO_IPV6 &&
					  (option == IPV6_RTHDR || option == IPV6_2292PKTOPTIONS))
		refuse(req, EPERM, "source routes cannot be held to a profile");
}

static struct decision decide_peer(const struct request *req, enum rule_kind kind)
{
	const struct net_call *net = &req->net;
	struct peer peer = { net->to.ip, net->to.port, (const char *const *)net->names,
			     net->is_this_machine };

	return policy_peer(req->session->policy, kind, &peer);
}

/*
 * Connected to our own end of the route, at port 0, the socket learns as much and reaches nobody.
 */
static void keep_probe_local(struct request *req)
{
	struct endpoint *to = &req->net.to;
	AUTO_CLOSE int probe = socket(to->raw.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (probe < 0 || connect(probe, &to->raw.any, to->length) < 0) {
		request_return(req, -errno);
		return;
	}

	struct endpoint local = endpoint_of_socket(probe);

	endpoint_set(to, &local.ip, 0);
}

static void judge_ip(struct request *req, enum rule_kind kind)
{
	struct net_call *net = &req->net;
	struct decision decision = decide_peer(req, kind);

	if (net->is_probe && !decision.allowed && req->session->enforcing)
		keep_probe_local(req);
	/* The relay judges each question, and Go connects to port 53 only to ask for a route. */
	if ((req->event.flags & EVENT_NEEDS_NO_RULE) ||
	    (net->is_lookup && net->type == SOCK_DGRAM && req->spec->action == ACT_CONNECT))
		return;

	if (!decision.rule && asker_allows_host(req->session->asker, req->event.host, true))
		return;

	const char *host = host_name_is_plain(req->event.host) ? req->event.host : req->event.addr;

	obey(req, decision, (struct need){ kind, NULL, host, net->to.port ?: -1 });
}

static void judge_address(struct request *req, enum rule_kind kind)
{
	const char *path = req->event.path;

	if (req->event.result > 0 &&
	    (req->net.socket < 0 || (req->net.to.kind == ENDPOINT_PATH && req->at.dir < 0)))
		refuse(req, EACCES, NULL);
	else if (!req->noteworthy)
		return;
	else if (req->net.to.kind == ENDPOINT_IP)
		judge_ip(req, kind);
	else if (!path)
		refuse(req, EACCES, "only TCP, UDP and UNIX sockets can be held to a profile");
	else if (!(req->event.flags & EVENT_NEEDS_NO_RULE))
		obey_path(req, policy_path(req->session->policy, kind, path), kind, path);
}

void judge_connect(struct request *req)
{
	judge_address(req, RULE_CONNECT);
}

void judge_listen(struct request *req)
{
	const struct policy *policy = req->session->policy;
	const char *path = req->at.path;

	if (req->at.dir < 0) {
		judge_address(req, RULE_LISTEN);
		return;
	}

	/* A socket's file is a new name like any other, unless a rule speaks of it as a socket. */
	struct decision as_file = policy_move(policy, path);
	struct decision as_socket = policy_path(policy, RULE_LISTEN, path);

	if (as_socket.rule && (as_file.allowed || !as_file.rule))
		obey_path(req, as_socket, RULE_LISTEN, path);
	else
		obey_path(req, as_file, RULE_WRITE, path);
}
