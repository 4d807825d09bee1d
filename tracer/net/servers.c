#include "tracer/net/servers.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "agenttrace/common/aging_table.h"
#include "agenttrace/common/path.h"
#include "tracer/tracee/descriptor.h"

enum {
	INTERFACES_VALID_MICROSECONDS = G_USEC_PER_SEC,
	USUAL_FIRST_EPHEMERAL_PORT = 32768,
	LOOPBACK_INDEX = 1, /* in every network namespace */
};

struct identity {
	uint64_t cookie;
	uint32_t inode;
};

struct servers {
	bool by_inode;
	int first_ephemeral_port;
	GRecMutex lock;
	int diag;
	struct aging_table known; /* key -> identity, or the address of a contact */
	int can_tell[2]; /* for UDP and TCP: 1 if the kernel answers, -1 if not, 0 if untried */
	GArray *interfaces;
	int64_t interfaces_read;
};

/* The setting holds for IPv6 too. */
static int read_first_ephemeral_port(void)
{
	g_autofree char *range = NULL;

	g_file_get_contents("/proc/sys/net/ipv4/ip_local_port_range", &range, NULL, NULL);
	return (int)strtol(range ?: "", NULL, 10) ?: USUAL_FIRST_EPHEMERAL_PORT;
}

struct servers *servers_new(bool by_inode)
{
	struct servers *servers = g_new0(struct servers, 1);

	*servers = (struct servers){
		.by_inode = by_inode,
		.first_ephemeral_port = read_first_ephemeral_port(),
		.diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG),
		.known = aging_table_new(g_free),
		.interfaces = g_array_new(FALSE, FALSE, sizeof(struct ip)),
	};
	g_rec_mutex_init(&servers->lock);
	return servers;
}

void servers_free(struct servers *servers)
{
	close_fd(&servers->diag);
	aging_table_clear(&servers->known);
	g_array_unref(servers->interfaces);
	g_rec_mutex_clear(&servers->lock);
	g_free(servers);
}

static void remember(struct servers *servers, const char *key, struct identity identity)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&servers->lock);

	aging_table_put(&servers->known, key, g_memdup2(&identity, sizeof(identity)));
}

static uint64_t cookie_of(int socket, int option)
{
	uint64_t cookie = 0;
	socklen_t size = sizeof(cookie);

	getsockopt(socket, SOL_SOCKET, option, &cookie, &size);
	return cookie;
}

uint64_t socket_cookie(int socket)
{
	return cookie_of(socket, SO_COOKIE);
}

bool servers_share_network(const struct servers *servers, int socket)
{
	return socket >= 0 &&
	       cookie_of(socket, SO_NETNS_COOKIE) == cookie_of(servers->diag, SO_NETNS_COOKIE);
}

/* Returns 0 with the start of the kernel's answer in @reply, or -errno. */
static int ask_kernel(const struct servers *servers, void *question, size_t question_size,
		      void *reply, size_t reply_size)
{
	struct nlmsghdr header = { NLMSG_LENGTH(question_size), SOCK_DIAG_BY_FAMILY,
				   NLM_F_REQUEST };
	struct iovec out[] = { { &header, sizeof(header) }, { question, question_size } };
	struct iovec in[] = { { &header, sizeof(header) }, { reply, reply_size } };
	int error;

	if (writev(servers->diag, out, 2) < 0 || readv(servers->diag, in, 2) < 0)
		return -errno;
	if (header.nlmsg_type != NLMSG_ERROR)
		return 0;
	memcpy(&error, reply, sizeof(error));
	return error;
}

static char *cookie_key(uint64_t cookie)
{
	return g_strdup_printf("%" PRIu64, cookie);
}

void servers_add(struct servers *servers, int socket)
{
	g_autofree char *key = cookie_key(socket_cookie(socket));

	remember(servers, key, (struct identity){ 0 });
}

/* Without its diag module, the kernel answers every question with "no such socket". */
static bool kernel_can_tell(struct servers *servers, int type)
{
	int *verdict = &servers->can_tell[type == SOCK_STREAM];

	if (*verdict)
		return *verdict > 0;
	*verdict = -1;

	struct ip loopback = ip_from_v4(&(uint32_t){ htonl(INADDR_LOOPBACK) });
	struct endpoint at = endpoint_make(&loopback, 0);
	AUTO_CLOSE int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

	if (bind(fd, &at.raw.any, at.length) == 0 && (type != SOCK_STREAM || listen(fd, 0) == 0)) {
		*verdict = 1;
		if (servers_find(servers, type, &loopback, endpoint_of_socket(fd).port) ==
		    SERVER_NONE)
			*verdict = -1;
	}
	return *verdict > 0;
}

/* @from is where a datagram comes from, or NULL. */
static enum server_owner find(struct servers *servers, int type, const struct ip *ip, int port,
			      const struct endpoint *from)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&servers->lock);
	size_t skip = ip_is_v4(ip) ? 12 : 0;
	struct inet_diag_msg reply = { 0 };
	struct inet_diag_req_v2 question = {
		.sdiag_family = skip ? AF_INET : AF_INET6,
		.sdiag_protocol = type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP,
		.idiag_states = ~0U,
		/* Without it, a socket that is tied to that device would not be found. */
		.id.idiag_if = ip_is_loopback(ip) ? LOOPBACK_INDEX : 0,
		.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};

	/* For TCP the socket's own end is the source, and for UDP the destination. */
	memcpy(question.id.idiag_src, (from ? &from->ip : ip)->bytes + skip,
	       sizeof(ip->bytes) - skip);
	memcpy(question.id.idiag_dst, ip->bytes + skip, sizeof(ip->bytes) - skip);
	*(type == SOCK_STREAM ? &question.id.idiag_sport : &question.id.idiag_dport) =
		htons((uint16_t)port);
	if (from)
		question.id.idiag_sport = htons((uint16_t)from->port);

	int r = ask_kernel(servers, &question, sizeof(question), &reply, sizeof(reply));

	if (r < 0)
		return r == -ENOENT && kernel_can_tell(servers, type) ? SERVER_NONE
								      : SERVER_OUTSIDE;

	g_autofree char *key =
		cookie_key(reply.id.idiag_cookie[0] | (uint64_t)reply.id.idiag_cookie[1] << 32);

	return aging_table_get(&servers->known, key) ? SERVER_OURS : SERVER_OUTSIDE;
}

enum server_owner servers_find(struct servers *servers, int type, const struct ip *ip, int port)
{
	return find(servers, type, ip, port, NULL);
}

static char *contact_key(int port)
{
	return g_strdup_printf("udp %d", port);
}

void servers_note_contact(struct servers *servers, const struct endpoint *to)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&servers->lock);
	g_autofree char *key = contact_key(to->port);

	aging_table_put(&servers->known, key, g_memdup2(&to->ip, sizeof(to->ip)));
}

bool servers_may_have_had(struct servers *servers, int port)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&servers->lock);
	g_autofree char *key = contact_key(port);

	return port >= servers->first_ephemeral_port ||
	       (port && aging_table_get(&servers->known, key));
}

enum server_owner servers_find_client(struct servers *servers, int socket,
				      const struct endpoint *to)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&servers->lock);
	struct endpoint from = endpoint_of_socket(socket), route;

	if (from.kind != ENDPOINT_IP || !from.port)
		return SERVER_NONE;
	if (!ip_is_any(&from.ip) || endpoint_find_source(to, &route) < 0)
		return find(servers, SOCK_DGRAM, &to->ip, to->port, &from);
	from.ip = route.ip;

	enum server_owner owner = find(servers, SOCK_DGRAM, &to->ip, to->port, &from);
	g_autofree char *key = contact_key(from.port);
	const struct ip *contacted = aging_table_get(&servers->known, key);

	/* A server on every address can choose to answer from the one that it was asked at. */
	if (owner != SERVER_NONE || !contacted)
		return owner;
	from.ip = *contacted;
	return find(servers, SOCK_DGRAM, &to->ip, to->port, &from);
}

bool servers_can_be_told_apart(void)
{
	struct servers *servers = servers_new(true);
	bool can = kernel_can_tell(servers, SOCK_STREAM) && kernel_can_tell(servers, SOCK_DGRAM);

	servers_free(servers);
	return can;
}

static char *unix_key(const struct servers *servers, int type, const struct endpoint *name,
		      const struct resolved_path *place)
{
	if (name->kind == ENDPOINT_ABSTRACT) {
		/* Each type of socket has abstract names of its own. */
		g_autofree char *bytes = g_base64_encode((const uint8_t *)&name->raw, name->length);

		return g_strdup_printf("@%d %s", type, bytes);
	}
	if (!servers->by_inode)
		return g_strdup(place->path ?: "/");
	return g_strdup_printf("%ju:%ju", (uintmax_t)place->st.st_dev, (uintmax_t)place->st.st_ino);
}

void servers_add_unix(struct servers *servers, int socket, int type, const struct endpoint *name,
		      const struct resolved_path *place)
{
	g_autofree char *key = unix_key(servers, type, name, place);
	struct stat st = { 0 };

	fstat(socket, &st);
	remember(servers, key, (struct identity){ socket_cookie(socket), (uint32_t)st.st_ino });
}

bool servers_has_unix(struct servers *servers, int type, const struct endpoint *name,
		      const struct resolved_path *place)
{
	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&servers->lock);
	g_autofree char *key = unix_key(servers, type, name, place);
	const struct identity *identity = aging_table_get(&servers->known, key);
	struct unix_diag_msg reply;

	if (!identity || !servers->by_inode)
		return identity != NULL;

	/* As long as that socket lives, no other can take its name or its file's inode. */
	struct unix_diag_req question = {
		.sdiag_family = AF_UNIX,
		.udiag_ino = identity->inode,
		.udiag_cookie = { (uint32_t)identity->cookie, (uint32_t)(identity->cookie >> 32) },
	};

	return ask_kernel(servers, &question, sizeof(question), &reply, sizeof(reply)) == 0;
}

bool servers_is_stale(const char *path)
{
	AUTO_CLOSE int fd = open_without_symlinks(AT_FDCWD, path, O_PATH, 0, 0);
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct endpoint name = endpoint_make_unix(descriptor_link(fd).path);

	return connect(probe, &name.raw.any, name.length) < 0 && errno == ECONNREFUSED;
}

static void read_interfaces(struct servers *servers)
{
	struct ifaddrs *list;

	if (getifaddrs(&list) < 0)
		return;
	g_array_set_size(servers->interfaces, 0);
	for (const struct ifaddrs *at = list; at; at = at->ifa_next) {
		int family = at->ifa_addr ? at->ifa_addr->sa_family : AF_UNSPEC;
		struct endpoint e = { .length = family == AF_INET ? sizeof(e.raw.v4)
								  : sizeof(e.raw.v6) };

		if (family != AF_INET && family != AF_INET6)
			continue;
		memcpy(&e.raw, at->ifa_addr, e.length);
		endpoint_parse(&e);
		g_array_append_val(servers->interfaces, e.ip);
	}
	freeifaddrs(list);
	servers->interfaces_read = g_get_monotonic_time();
}

bool servers_is_this_machine(struct servers *servers, const struct ip *ip)
{
	if (ip_is_loopback(ip))
		return true;

	g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&servers->lock);

	if (g_get_monotonic_time() - servers->interfaces_read > INTERFACES_VALID_MICROSECONDS)
		read_interfaces(servers);
	for (guint i = 0; i < servers->interfaces->len; i++)
		if (ip_equal(ip, &g_array_index(servers->interfaces, struct ip, i)))
			return true;
	return false;
}
