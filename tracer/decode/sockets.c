/* Decoding socket calls: where to, under which name, and whether the session runs that server. */
#include <fcntl.h>

#include "tracer/broker/message.h"
#include "tracer/decode/decode.h"
#include "tracer/decode/predict.h"
#include "tracer/net/host_names.h"
#include "tracer/net/servers.h"
#include "tracer/recorder/findings.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/mount_ns.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/tasks.h"

void net_call_clear(struct net_call *net)
{
	close_fd(&net->socket);
	close_fd(&net->socket_file);
	g_strfreev(net->names);
}

static int socket_option(int socket, int option)
{
	int value;
	socklen_t size = sizeof(value);

	return getsockopt(socket, SOL_SOCKET, option, &value, &size) < 0 ? -errno : value;
}

int net_take_socket(struct request *req)
{
	struct net_call *net = &req->net;
	int fd = tracee_get_fd(req, (int)request_arg(req, req->spec->fd));

	/* We said at the start what is lost where pidfd_getfd is forbidden. */
	if (fd < 0)
		return fd == -EBADF || req->session->enforcing ? decode_read_result(req, fd) : 0;
	net->socket = fd;
	net->type = socket_option(fd, SO_TYPE);
	net->domain = socket_option(fd, SO_DOMAIN);
	return decode_read_result(req, MIN(net->type, 0));
}

static bool shares_our_network(const struct request *req)
{
	return !mount_ns_can_differ(req->session->mount_ns) ||
	       proc_shares_namespace(req->tid, "ns/net");
}

/*
 * glibc asks for a route with port 0, musl with 65535, and Go with 9 or 53. Only by sending would
 * they reach anyone.
 */
static bool is_route_probe(const struct request *req)
{
	int port = req->net.to.port;

	return req->spec->action == ACT_CONNECT && req->net.type == SOCK_DGRAM &&
	       (port == 0 || port == 9 || port == 65535);
}

static void note_server(struct request *req, enum server_owner owner)
{
	if (owner == SERVER_OURS)
		req->event.flags |= EVENT_NEEDS_NO_RULE;
	if (owner == SERVER_NONE && req->net.type == SOCK_STREAM)
		req->event.result = ECONNREFUSED;
}

static void describe_ip(struct request *req)
{
	const struct endpoint *to = &req->net.to;

	req->event.addr = request_keep(req, g_strdup(ip_format(&to->ip).text));
	req->event.port = to->port;
	req->event.detail = req->net.type == SOCK_DGRAM ? "udp" : NULL;
	if (!shares_our_network(req))
		req->event.flags |= EVENT_FOREIGN;
}

static void describe_remote_ip(struct request *req)
{
	struct session *session = req->session;
	struct net_call *net = &req->net;
	struct endpoint *to = &net->to;

	/* To connect to "any address" is to connect to this machine. */
	if (ip_is_any(&to->ip)) {
		struct ip loopback;

		ip_parse(ip_is_v4(&to->ip) ? "127.0.0.1" : "::1", &loopback);
		endpoint_set(to, &loopback, to->port);
	}
	describe_ip(req);
	if (req->event.flags & EVENT_FOREIGN)
		return;
	net->names = names_of(session->names, &to->ip, req->event.process, &req->event.host);
	net->is_this_machine = servers_is_this_machine(session->servers, &to->ip);
	net->is_probe = is_route_probe(req);
	net->is_lookup = to->port == DNS_PORT && net->socket >= 0;
	/* The kernel is about to give it a port of its own, to which its server will reply. */
	if (net->type == SOCK_DGRAM && !endpoint_of_socket(net->socket).port)
		servers_add(session->servers, net->socket);
	if (net->is_probe || (to->port == DNS_PORT && names_is_resolver(session->names, &to->ip)))
		req->event.flags |= EVENT_NEEDS_NO_RULE;
	else if (net->is_this_machine && net->socket >= 0)
		note_server(req, servers_find(session->servers, net->type, &to->ip, to->port));
}

static int describe_unix(struct request *req, unsigned walk_flags)
{
	struct caller caller = request_caller(req);
	const struct endpoint *to = &req->net.to;

	req->event.flags |= EVENT_SOCKET;
	req->event.raw_path = to->name;
	if (to->kind == ENDPOINT_PATH)
		return walk(&caller, AT_FDCWD, to->name, walk_flags, 0, &req->at);
	req->event.path = to->name;
	req->event.flags |= shares_our_network(req) ? 0 : EVENT_FOREIGN;
	return 0;
}

static int describe_remote_unix(struct request *req)
{
	struct net_call *net = &req->net;
	int r = describe_unix(req, WALK_FOLLOW);

	if (net->to.kind == ENDPOINT_PATH)
		req->event.result = predict_unix_connect(&req->at) ?: RESULT_UNKNOWN;
	if (req->event.result <= 0 &&
	    servers_has_unix(req->session->servers, net->type, &net->to, &req->at))
		req->event.flags |= EVENT_NEEDS_NO_RULE;
	else if (req->event.result <= 0 && net->to.kind == ENDPOINT_PATH &&
		 servers_is_stale(req->at.path))
		req->event.result = ECONNREFUSED;
	return r;
}

static void describe_other(struct request *req)
{
	int family = req->net.to.raw.any.sa_family;

	/* Netlink talks to the kernel, and a UNIX socket may ask for a name of no meaning. */
	req->noteworthy =
		req->net.to.kind == ENDPOINT_OTHER && family != AF_NETLINK && family != AF_UNIX;
	if (family == AF_INET || family == AF_INET6)
		req->event.result = EINVAL;
	req->event.detail = request_keep(req, g_strdup_printf("address family %d", family));
}

static int describe_remote(struct request *req)
{
	switch (req->net.to.kind) {
	case ENDPOINT_IP:
		describe_remote_ip(req);
		return 0;
	case ENDPOINT_PATH:
	case ENDPOINT_ABSTRACT:
		return describe_remote_unix(req);
	default:
		describe_other(req);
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
static int read_socket_and_address(struct request *req)
{
	int r = net_take_socket(req);

	if (r == 0 && req->event.result <= 0)
		r = decode_read_result(req,
				       message_read_address(req, request_value(req, 0),
							    request_value(req, 1), &req->net.to));
	return r ?: req->event.result <= 0;
}

int net_decode_connect(struct request *req)
{
	req->event.op = OP_CONNECT;

	int r = read_socket_and_address(req);

	return r <= 0 ? r : describe_remote(req);
}

static int decode_message(struct request *req, unsigned index)
{
	struct net_call *net = &req->net;
	int r = message_read_destination(req, index, &net->to);

	req->event.op = OP_CONNECT;
	if (r == 0 && net->to.length && net->socket < 0)
		r = net_take_socket(req);
	read_unspecified_as_ipv4(net);
	/* A stream goes where it is connected, unless this very call connects it. */
	if (r == 0 &&
	    (!net->to.length || (net->type == SOCK_STREAM && !(req->flags & MSG_FASTOPEN)))) {
		req->noteworthy = false;
		return 0;
	}
	return r < 0 || req->event.result > 0 ? decode_read_result(req, r) : describe_remote(req);
}

int net_decode_send(struct request *req)
{
	return decode_message(req, 0);
}

void net_record_other_messages(struct request *req)
{
	/* Answered by us, a sendmmsg stops before the first message that goes elsewhere. */
	if (!req->spec || req->spec->form != FORM_MESSAGES || req->session->enforcing ||
	    req->net.is_lookup)
		return;
	for (unsigned i = 1; i < message_count(req); i++) {
		struct endpoint previous = req->net.to, next;

		if (message_read_destination(req, i, &next) < 0)
			return;
		if (endpoint_equal(&previous, &next))
			continue;
		resolved_path_clear(&req->at);
		g_clear_pointer(&req->net.names, g_strfreev);
		req->event = (struct event){ .process = req->event.process,
					     .program = req->event.program,
					     .result = RESULT_UNKNOWN,
					     .call = req->event.call,
					     .name = req->event.name };
		req->noteworthy = true;
		decode_message(req, i);
		req->event.path = req->event.path ?: req->at.path;
		if (req->noteworthy)
			observer_record_event(req->session->observer, &req->event);
	}
}

/*
 * With SO_REUSEPORT it could share the port of a server outside, and so pass that off as its own.
 */
static void claim_port(struct request *req)
{
	struct servers *servers = req->session->servers;
	const struct net_call *net = &req->net;

	if (!net->to.port ||
	    servers_find(servers, net->type, &net->to.ip, net->to.port) != SERVER_OUTSIDE)
		servers_add(servers, net->socket);
}

int net_decode_bind(struct request *req)
{
	struct net_call *net = &req->net;

	req->event.op = OP_LISTEN;

	int r = read_socket_and_address(req);

	if (r <= 0)
		return r;
	read_unspecified_as_ipv4(net);
	if (net->to.kind == ENDPOINT_IP) {
		describe_ip(req);
		/* Clients do this too. For a server, listen follows. */
		req->event.flags |= net->to.port ? 0 : EVENT_NEEDS_NO_RULE;
		if (net->type == SOCK_DGRAM)
			claim_port(req);
		return 0;
	}
	if (net->to.kind != ENDPOINT_PATH && net->to.kind != ENDPOINT_ABSTRACT) {
		describe_other(req);
		return 0;
	}
	r = describe_unix(req, WALK_ENTRY);
	if (net->to.kind == ENDPOINT_PATH)
		req->event.result = resolved_path_exists(&req->at)
					    ? EADDRINUSE
					    : predict_create(&req->at, false);
	if (!req->session->enforcing && req->event.result <= 0)
		servers_add_unix(req->session->servers, net->socket, net->type, &net->to, &req->at);
	return r;
}

int net_decode_listen(struct request *req)
{
	struct net_call *net = &req->net;
	int r = net_take_socket(req);

	req->event.op = OP_LISTEN;
	net->to = endpoint_of_socket(net->socket);
	/* A UNIX socket's bind said it all. */
	req->noteworthy = r < 0 || net->to.kind == ENDPOINT_IP;
	if (net->to.kind == ENDPOINT_IP) {
		describe_ip(req);
		claim_port(req);
	}
	return r;
}
