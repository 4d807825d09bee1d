/* The judges of sockets, connections, listeners and DNS questions. */
#include <linux/netlink.h>

#include "tests/unit/judge_world.h"

#define UNUSUAL "EACCES: only TCP, UDP and UNIX sockets can be held to a profile"

static void only_ordinary_sockets_and_routes_pass(void **state)
{
	static const char routes[] = "EPERM: source routes cannot be held to a profile";

	expect(with_args("socket", AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0, 0), "ok");
	expect(with_args("socket", AF_INET, SOCK_RAW, 0, 0), UNUSUAL);
	expect(with_args("socket", AF_INET6, SOCK_DGRAM, IPPROTO_UDP, 0), "ok");
	expect(with_args("socket", AF_INET6, SOCK_DGRAM, IPPROTO_ICMPV6, 0), UNUSUAL);
	expect(with_args("socket", AF_NETLINK, SOCK_RAW, NETLINK_ROUTE, 0), "ok");
	expect(with_args("socket", AF_NETLINK, SOCK_RAW, NETLINK_AUDIT, 0), UNUSUAL);
	expect(with_args("socket", AF_UNIX, SOCK_SEQPACKET, 0, 0), "ok");
	expect(with_args("socket", AF_VSOCK, SOCK_STREAM, 0, 0), UNUSUAL);
	expect(with_args("socket", AF_INET, SOCK_STREAM, IPPROTO_MPTCP, 0), "just EPROTONOSUPPORT");

	expect(with_args("setsockopt", 3, IPPROTO_IP, IP_OPTIONS, 8), routes);
	expect(with_args("setsockopt", 3, IPPROTO_IP, IP_OPTIONS, 0), "ok");
	expect(with_args("setsockopt", 3, IPPROTO_TCP, IP_OPTIONS, 8), "ok");
	expect(with_args("setsockopt", 3, IPPROTO_IPV6, IPV6_RTHDR, 8), routes);
	expect(with_args("setsockopt", 3, IPPROTO_IPV6, IPV6_2292PKTOPTIONS, 8), routes);
	expect(with_args("setsockopt", 3, IPPROTO_IPV6, IPV6_V6ONLY, 4), "ok");
}

static const char *on_address(const char *syscall, const char *address, int port, const char *host)
{
	struct ip ip;

	assert_true(ip_parse(address, &ip));
	begin(syscall, OP_CONNECT, NULL);
	call.net.to = endpoint_make(&ip, port);
	call.net.has_address = true;
	call.net.host = host;
	call.net.names = g_strdupv((char *[]){ (char *)host, NULL });
	return judged();
}

static const char *on_socket_file(const char *syscall, enum op op, const char *path)
{
	begin(syscall, op, path);
	call.net.to = endpoint_make_unix(call.at.path);
	endpoint_parse(&call.net.to);
	call.net.has_address = true;
	return judged();
}

static void a_peer_needs_a_rule_unless_it_is_the_sessions_own(void **state)
{
	expect(on_address("connect", "192.0.2.1", 443, "api.example.com"), "ok");
	expect(on_address("connect", "192.0.2.1", 80, "api.example.com"),
	       "EACCES needs connect api.example.com:80");
	expect(on_address("connect", "192.0.2.1", 443, "bad.example.com"),
	       "EACCES by bad.example.com");
	/* The star would become a wildcard in the rule that is offered. */
	expect(on_address("connect", "192.0.2.1", 443, "*.example.com"),
	       "EACCES needs connect 192.0.2.1:443");
	expect(on_address("sendto", "192.0.2.1", 443, NULL), "EACCES needs connect 192.0.2.1:443");
	call.net.has_address = false;
	expect(judged(), "ok");

	expect(on_address("connect", "192.0.2.1", 9, NULL), "EACCES needs connect 192.0.2.1:9");
	call.net.is_own_server = true;
	expect(judged(), "ok");
	assert_false(verdict.route_only);
	call.net.is_own_server = false;
	call.net.is_probe = true;
	expect(judged(), "ok");
	assert_true(verdict.route_only);
	call.predicted = EBADF;
	expect(judged(), "just EBADF");

	expect(on_socket_file("connect", OP_CONNECT, "r/app.sock"), "ok");
	expect(on_socket_file("connect", OP_CONNECT, "w/s"), "EACCES needs connect ~/w/s");
	call.net.to = (struct endpoint){ ENDPOINT_ABSTRACT, .name = "@made-up" };
	expect(judged(), "EACCES needs connect @made-up");
	call.net.to.kind = ENDPOINT_OTHER;
	expect(judged(), UNUSUAL);
}

static void listening_needs_a_rule_or_a_writable_name(void **state)
{
	expect(on_address("bind", "127.0.0.1", 8000, NULL), "ok");
	assert_false(verdict.loopback_only);
	expect(on_address("bind", "0.0.0.0", 8001, NULL), "ok");
	assert_true(verdict.loopback_only);
	expect(on_address("bind", "0.0.0.0", 8000, NULL), "EACCES needs listen 0.0.0.0:8000");
	expect(on_address("bind", "127.0.0.1", 0, NULL), "ok");
	expect(on_address("listen", "127.0.0.1", 0, NULL), "EACCES needs listen 127.0.0.1:-1");

	expect(on_socket_file("bind", OP_LISTEN, "w/s"), "ok");
	expect(on_socket_file("bind", OP_LISTEN, "r/mine.sock"), "ok");
	expect(on_socket_file("bind", OP_LISTEN, "r/s"), "EACCES needs write ~/r/s");
	expect(on_socket_file("bind", OP_LISTEN, "w/.env"), "EACCES by ~/w/**/.env");
}

/* Without a @server, it asks one that /etc/resolv.conf names. */
static const char *asking(const char *name, const char *short_name, const char *server)
{
	begin("sendto", OP_DNS, NULL);
	call.action = ACT_DNS_QUESTION;
	call.dns = (struct dns_call){ name, g_strdup(short_name) };
	call.net.is_resolver = !server;
	assert_true(!server || ip_parse(server, &call.net.to.ip));
	return judged();
}

static void a_question_needs_its_name_and_its_server_allowed(void **state)
{
	static const char no_name[] = "EACCES: it asks for no name that a rule could allow";

	expect(asking("api.example.com", NULL, NULL), "ok");
	expect(asking("x.example.com", NULL, NULL), "EACCES needs connect x.example.com:-1");
	expect(asking("bad.example.com", "api.example.com", NULL), "EACCES by bad.example.com");
	expect(asking("api.example.com.lan", "api.example.com", NULL), "ok");
	expect(asking("x.example.com.lan", "x.example.com", NULL),
	       "EACCES needs connect x.example.com:-1");
	expect(asking("api.example.com", NULL, "192.0.2.53"), "ok");
	expect(asking("api.example.com", NULL, "192.0.2.54"), "EACCES needs connect 192.0.2.54:53");
	expect(asking("*.example.com", NULL, NULL), no_name);
	expect(asking(NULL, NULL, NULL), no_name);

	call.dns = (struct dns_call){ "1.2.0.192.in-addr.arpa", .is_reverse = true };
	assert_true(ip_parse("192.0.2.1", &call.dns.address));
	expect(judged(), no_name);
	call.dns.is_known_address = true;
	expect(judged(), "ok");
	call.dns = (struct dns_call){ "1.0.0.10.in-addr.arpa", .is_reverse = true };
	assert_true(ip_parse("10.0.0.1", &call.dns.address));
	expect(judged(), "ok");
}

int test_judge_network(void)
{
	const struct CMUnitTest tests[] = {
		IN_WORLD(only_ordinary_sockets_and_routes_pass),
		IN_WORLD(a_peer_needs_a_rule_unless_it_is_the_sessions_own),
		IN_WORLD(listening_needs_a_rule_or_a_writable_name),
		IN_WORLD(a_question_needs_its_name_and_its_server_allowed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
