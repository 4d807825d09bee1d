/* Decoding socket calls: where to, under which name, and whether the session runs that server. */
#include "agenttrace/schema/control.h"
#include "tracer/decode/decode.h"
#include "tracer/decode/msghdr.h"
#include "tracer/decode/predict.h"
#include "tracer/net/host_names.h"
#include "tracer/net/peers.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/mount_ns.h"
#include "tracer/tracee/proc.h"

static int take_socket(struct call *call)
{
	struct net_call *net = &call->net;
	int fd = tracee_get_fd(&call->caller, (int)call_arg(call, call->spec->fd));

	/* Where pidfd_getfd is forbidden `record` goes on without, having said so at the start. */
	if (fd < 0)
		return fd == -EBADF || call->decoder->is_brokered ? decode_read_result(call, fd)
								  : 0;
	net->socket = fd;
	net->type = socket_option(fd, SO_TYPE);
	net->domain = socket_option(fd, SO_DOMAIN);
	return decode_read_result(call, MIN(net->type, 0));
}

/* A socket stays in the network in which it was made. */
static bool has_own_network(const struct call *call)
{
	const struct caller *caller = &call->caller;

	return mount_ns_can_differ(caller->mount_ns) &&
	       !proc_shares_namespace(caller->tid, "ns/net") &&
	       !servers_share_network(call->decoder->servers, call->net.socket);
}

/*
 * glibc asks for a route with port 0, musl with 65535, and Go with 9 or 53. Only by sending would
 * they reach anyone.
 */
static bool is_route_probe(const struct call *call)
{
	int port = call->net.to.port;

	return call->action == ACT_CONNECT && call->net.type == SOCK_DGRAM &&
	       (port == 0 || port == DISCARD_PORT || port == 65535);
}

static bool is_localhost(const struct ip *ip)
{
	struct ip_text address = ip_format(ip);

	return streq(address.text, "127.0.0.1") || streq(address.text, "::1");
}

static void describe_remote_ip(struct call *call)
{
	const struct decoder *decoder = call->decoder;
	struct net_call *net = &call->net;
	struct endpoint *to = &net->to;

	/* To connect to "any address" is to connect to this machine. */
	if (ip_is_any(&to->ip)) {
		struct ip loopback;

		ip_parse(ip_is_v4(&to->ip) ? "127.0.0.1" : "::1", &loopback);
		endpoint_set(to, &loopback, to->port);
	}
	net->is_foreign = has_own_network(call);
	if (net->is_foreign)
		return;
	net->names =
		host_names_of(decoder->host_names, &to->ip, call->caller.process_id, &net->host);
	net->is_this_machine = servers_is_this_machine(decoder->servers, &to->ip);
	net->is_probe = is_route_probe(call);
	net->is_lookup = to->port == DNS_PORT && net->socket >= 0;
	net->is_resolver =
		to->port == DNS_PORT && host_names_is_resolver(decoder->host_names, &to->ip);
	if (net->is_probe || net->is_resolver || !net->is_this_machine || net->socket < 0)
		return;

	enum server_owner owner = servers_find(decoder->servers, net->type, &to->ip, to->port);

	if (owner == SERVER_NONE && net->type == SOCK_DGRAM)
		owner = servers_find_client(decoder->servers, net->socket, to);
	net->is_own_server = owner == SERVER_OURS;
	net->is_live_page =
		owner == SERVER_OUTSIDE && net->type == SOCK_STREAM && control_is_page(to->port);
	net->is_unserved = owner == SERVER_NONE && net->type == SOCK_DGRAM && is_localhost(&to->ip);
	net->is_too_late = net->is_unserved && call->action == ACT_SEND &&
			   servers_may_have_had(decoder->servers, to->port);
	if (owner == SERVER_NONE && net->type == SOCK_STREAM)
		call->predicted = ECONNREFUSED;
}

static bool has_a_name_of_its_own(const struct net_call *net)
{
	static const char *const usual[] = {
		"localhost",  "localhost.localdomain",	 "localhost4",	  "localhost4.localdomain4",
		"localhost6", "localhost6.localdomain6", "ip6-localhost", "ip6-loopback",
		NULL
	};

	for (char **name = net->names; name && *name; name++)
		if (!g_strv_contains(usual, *name))
			return true;
	return false;
}

/* A rule on localhost is one on an address, so there the relay would have nothing to check. */
static void choose_relay(struct call *call)
{
	const GPtrArray *peers = call->decoder->peers;
	struct net_call *net = &call->net;

	if (net->type != SOCK_STREAM || net->is_foreign || net->is_lookup || net->is_own_server ||
	    net->domain != net->to.raw.any.sa_family ||
	    socket_option(net->socket, SO_PROTOCOL) != IPPROTO_TCP)
		return;
	net->role = peers_role_at(peers, &net->to, net->names, net->is_this_machine);
	net->is_relayed = net->role || !ip_is_loopback(&net->to.ip) || has_a_name_of_its_own(net) ||
			  (peers_have(peers, PEER_AGENT, NULL) &&
			   streq(call->caller.program ? call->caller.program->name : NULL, "ssh"));
}

static int describe_unix(struct call *call, unsigned walk_flags)
{
	const struct endpoint *to = &call->net.to;

	call->raw_path = g_strdup(to->name);
	if (to->kind == ENDPOINT_PATH)
		return decode_walk(call, AT_FDCWD, to->name, walk_flags, &call->at);
	call->net.is_foreign = has_own_network(call);
	return 0;
}

/* Names asked of these would pass us by. If they are absent, glibc falls back to plain DNS. */
static bool is_lookup_daemon(const char *path)
{
	static const char *const sockets[] = { "/run/nscd/socket", "/var/run/nscd/socket",
					       "/run/systemd/resolve/io.systemd.Resolve", NULL };

	return path && g_strv_contains(sockets, path);
}

static int describe_remote_unix(struct call *call)
{
	struct net_call *net = &call->net;
	int r = describe_unix(call, WALK_FOLLOW);

	/* Whose server it is depends on the file, so the broker must connect to that very one. */
	if (resolved_path_exists(&call->at) && call->at.file < 0)
		resolved_path_pin(&call->at);
	if (net->to.kind == ENDPOINT_PATH)
		call->predicted = predict_unix_connect(&call->at) ?: RESULT_UNKNOWN;
	net->is_lookup_daemon = is_lookup_daemon(net->to.name) || is_lookup_daemon(call->at.path);
	if (net->is_lookup_daemon)
		call->predicted = ENOENT;
	if (call_is_bound_to_fail(call))
		return r;
	net->is_own_server =
		servers_has_unix(call->decoder->servers, net->type, &net->to, &call->at);
	if (!net->is_own_server && net->to.kind == ENDPOINT_PATH && servers_is_stale(call->at.path))
		call->predicted = ECONNREFUSED;
	else if (!net->is_own_server && net->type == SOCK_STREAM && call->at.file >= 0 &&
		 (peers_have(call->decoder->peers, PEER_AGENT, net->to.name) ||
		  peers_have(call->decoder->peers, PEER_AGENT, call->at.path)))
		net->role = PEER_AGENT;
	return r;
}

static void describe_other(struct call *call)
{
	int family = call->net.to.raw.any.sa_family;

	/* Netlink talks to the kernel, and a UNIX socket may ask for a name of no meaning. */
	call->net.has_address =
		call->net.to.kind == ENDPOINT_OTHER && family != AF_NETLINK && family != AF_UNIX;
	if (family == AF_INET || family == AF_INET6)
		call->predicted = EINVAL;
}

static int describe_remote(struct call *call)
{
	switch (call->net.to.kind) {
	case ENDPOINT_IP:
		describe_remote_ip(call);
		choose_relay(call);
		return 0;
	case ENDPOINT_PATH:
	case ENDPOINT_ABSTRACT:
		return describe_remote_unix(call);
	default:
		describe_other(call);
		return 0;
	}
}

/* IPv4 sockets take AF_UNSPEC for AF_INET when they send or bind. */
static void read_unspecified_as_ipv4(struct net_call *net)
{
	if (net->domain != AF_INET || net->to.kind != ENDPOINT_NONE || !net->to.length)
		return;
	net->to.raw.any.sa_family = AF_INET;
	endpoint_parse(&net->to);
}

/* Returns 1 if there is a socket and an address to go on with. */
static int read_socket_and_address(struct call *call)
{
	int r = take_socket(call);

	call->net.has_address = true;
	if (r == 0 && call->predicted <= 0)
		r = decode_read_result(call,
				       msghdr_read_address(call, call_value(call, 0),
							   call_value(call, 1), &call->net.to));
	return r ?: call->predicted <= 0;
}

int decode_connect(struct call *call)
{
	call->op = OP_CONNECT;

	int r = read_socket_and_address(call);

	return r <= 0 ? r : describe_remote(call);
}

/* Decodes a message whose destination has been read into net.to, with the result @r. */
static int describe_message(struct call *call, int r)
{
	struct net_call *net = &call->net;

	call->op = OP_CONNECT;
	read_unspecified_as_ipv4(net);
	/* A stream goes where it is connected, unless this very call connects it. */
	net->has_address = r < 0 || (net->to.length &&
				     (net->type != SOCK_STREAM || (call->flags & MSG_FASTOPEN)));
	if (!net->has_address)
		return 0;
	return r < 0 || call_is_bound_to_fail(call) ? decode_read_result(call, r)
						    : describe_remote(call);
}

/*
 * The kernel will send all the messages of a sendmmsg. They are read now, because once the call is
 * continued their memory is the caller's again.
 */
static int decode_further_messages(struct call *first, struct endpoint previous)
{
	struct call **link = &first->next;
	struct endpoint to;
	int r = 0;

	for (unsigned i = 1; r == 0 && i < msghdr_count(first); i++, previous = to) {
		if (msghdr_read_destination(first, i, &to) < 0)
			break;
		if (!to.length || endpoint_equal(&previous, &to))
			continue;
		r = first->net.socket < 0 ? take_socket(first) : 0;

		struct call part = call_new(first->decoder, &first->caller, first->action);

		part.spec = first->spec;
		part.flags = first->flags;
		part.net = (struct net_call){ first->net.socket, first->net.domain, first->net.type,
					      to };
		*link = g_memdup2(&part, sizeof(part));
		r = r ?: describe_message(*link, 0);
		link = &(*link)->next;
	}
	return r;
}

int decode_send(struct call *call)
{
	int r = msghdr_read_destination(call, 0, &call->net.to);
	struct endpoint given = call->net.to;

	if (r == 0 && given.length)
		r = take_socket(call);
	r = describe_message(call, r);
	/* If we send it ourselves, we stop before the first message that goes elsewhere. */
	if (r < 0 || call->decoder->is_brokered || call->net.is_lookup ||
	    call_is_bound_to_fail(call))
		return r;
	return decode_further_messages(call, given);
}

int decode_bind(struct call *call)
{
	struct net_call *net = &call->net;

	call->op = OP_LISTEN;

	int r = read_socket_and_address(call);

	if (r <= 0)
		return r;
	read_unspecified_as_ipv4(net);
	if (net->to.kind == ENDPOINT_IP) {
		net->is_foreign = has_own_network(call);
		return 0;
	}
	if (net->to.kind != ENDPOINT_PATH && net->to.kind != ENDPOINT_ABSTRACT) {
		describe_other(call);
		return 0;
	}
	r = describe_unix(call, WALK_ENTRY);
	if (net->to.kind == ENDPOINT_PATH)
		call->predicted = resolved_path_exists(&call->at)
					  ? EADDRINUSE
					  : predict_create(&call->at, false);
	return r;
}

int decode_listen(struct call *call)
{
	struct net_call *net = &call->net;
	int r = take_socket(call);

	call->op = OP_LISTEN;
	net->to = endpoint_of_socket(net->socket);
	/* A UNIX socket was judged when it was bound. TCP can listen without having been. */
	net->has_address = net->to.kind == ENDPOINT_IP;
	net->is_foreign = net->has_address && has_own_network(call);
	return r;
}

/* The relay has parsed the question, and put its server in net.to. */
int decode_dns_question(struct call *call)
{
	const struct decoder *decoder = call->decoder;
	struct dns_call *dns = &call->dns;
	const char *likeliest;
	g_auto(GStrv) known =
		dns->is_reverse ? host_names_of(decoder->host_names, &dns->address, 0, &likeliest)
				: NULL;

	call->op = OP_DNS;
	call->net.is_resolver = host_names_is_resolver(decoder->host_names, &call->net.to.ip);
	call->net.is_this_machine = servers_is_this_machine(decoder->servers, &call->net.to.ip);
	dns->is_known_address = known != NULL;
	if (dns->name)
		dns->short_name = host_names_without_search_domain(decoder->host_names, dns->name);
	dns->is_for_proxy =
		dns->name && (peers_have(decoder->peers, PEER_PROXY, dns->name) ||
			      peers_have(decoder->peers, PEER_PROXY, dns->short_name ?: dns->name));
	return 0;
}

/* Only a proxy knows the address of the host that it is asked for, so that counts as a public one.
 */
int decode_request(struct call *call)
{
	const struct request_message *request = call->request.message;
	struct net_call *net = &call->net;
	struct ip ip = call->request.server;

	call->op = net->role == PEER_AGENT ? OP_OTHER : OP_CONNECT;
	if (call->op == OP_OTHER)
		return 0;
	if (request->via)
		ip = ip_presumed_for(request->via);
	net->to = endpoint_make(&ip, request->port);
	net->has_address = true;
	net->is_live_page = request->via && (ip_is_loopback(&ip) || ip_is_any(&ip)) &&
			    control_is_page(request->port);
	net->is_this_machine &= !request->via;
	net->host = request->name && !ip_parse(request->name, &ip) ? request->name : NULL;
	return 0;
}
