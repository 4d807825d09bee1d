#include "tracer/relay/relay.h"

#include <glib-unix.h>

#include "tracer/monitor/actions.h"
#include "tracer/net/host_names.h"
#include "tracer/net/servers.h"
#include "tracer/recorder/findings.h"
#include "tracer/relay/dns.h"

enum {
	MOST_DOORS = 256,
	MOST_THREADS = 128,
	MOST_WAITING = 1024,
	TIMEOUT_SECONDS = 15,
};

struct door {
	struct relay *relay;
	int type;
	int fd;
	struct endpoint server;
	struct endpoint local;
};

struct client {
	uint64_t cookie;
	int64_t process;
	int64_t program;
	char name[64];
};

struct relay {
	struct session *session;
	GPtrArray *doors;
	GHashTable *clients; /* by type and local port */
	GThreadPool *pool;
};

/* A datagram and its reply, or all the queries on one connection. */
struct exchange {
	const struct door *door;
	int connection;
	int upstream;
	struct endpoint from;
	struct client client;
	bool trusted; /* the answers come from one of the machine's own resolvers */
	struct dns_question question;
	size_t size;
	uint8_t message[NS_MAXMSG];
};

static void *client_key(int type, int port)
{
	return GINT_TO_POINTER(type << 16 | port);
}

static void limit_waiting(int socket)
{
	struct timeval timeout = { TIMEOUT_SECONDS };

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

static int connect_to(const struct endpoint *server, int type)
{
	AUTO_CLOSE int fd = socket(server->raw.any.sa_family, type | SOCK_CLOEXEC, 0);

	limit_waiting(fd);
	if (fd < 0 || connect(fd, &server->raw.any, server->length) < 0)
		return -errno;
	return take_fd(&fd);
}

/* Over TCP, each message comes after its length. */
static bool receive(struct exchange *x, int fd)
{
	uint16_t length;

	if (x->door->type == SOCK_DGRAM) {
		ssize_t size = recv(fd, x->message, sizeof(x->message), 0);

		x->size = size > 0 ? (size_t)size : x->size;
		return size > 0;
	}
	if (recv(fd, &length, sizeof(length), MSG_WAITALL) != sizeof(length))
		return false;
	x->size = ntohs(length);
	return recv(fd, x->message, x->size, MSG_WAITALL) == (ssize_t)x->size;
}

static bool transmit(struct exchange *x, int fd, struct endpoint *to)
{
	uint16_t length = htons((uint16_t)x->size);
	struct iovec parts[] = { { &length, x->door->type == SOCK_STREAM ? sizeof(length) : 0 },
				 { x->message, x->size } };
	struct msghdr header = { to ? &to->raw : NULL, to ? to->length : 0, parts, 2 };

	return sendmsg(fd, &header, MSG_NOSIGNAL) > 0;
}

/* Records the question. Returns whether it may be asked. */
static bool admit_question(struct exchange *x, bool understood)
{
	struct session *session = x->door->relay->session;
	SESSION_LOCKED(session);
	g_autofree char *verdict_text = NULL;
	struct ip_text server = ip_format(&x->door->server.ip);
	struct event event = {
		.process = x->client.process,
		.program = x->client.program,
		.name = x->client.name,
		.op = OP_DNS,
		.result = RESULT_UNKNOWN,
		.host = understood ? x->question.name : NULL,
		.addr = server.text,
		.port = DNS_PORT,
		.detail = understood ? NULL : "not a DNS query",
	};

	x->trusted = names_is_resolver(session->names, &x->door->server.ip);
	event.flags = x->trusted ? EVENT_NEEDS_NO_RULE : 0;
	if (session->policy)
		enforce_lookup(session, &x->door->server.ip, &event, &verdict_text);
	observer_record_event(session->observer, &event);
	return event.verdict != VERDICT_DENY;
}

static void note_address(const struct ip *ip, void *data)
{
	const struct exchange *x = data;
	struct session *session = x->door->relay->session;
	SESSION_LOCKED(session);

	/* A server of the command's choosing could give an allowed name any address. */
	if (x->trusted || !session->policy)
		names_add(session->names, x->question.name, ip, x->client.process);
}

/* Replaces the query in x->message by its reply. Returns false if there is none to give. */
static bool resolve(struct exchange *x)
{
	bool understood = dns_read_query(x->message, x->size, &x->question);

	if (!admit_question(x, understood)) {
		if (understood)
			x->size = dns_make_error(x->message, &x->question, ns_r_nxdomain);
		return understood;
	}
	if (x->upstream < 0)
		x->upstream = connect_to(&x->door->server, x->door->type);
	if (x->upstream >= 0 && transmit(x, x->upstream, NULL) && receive(x, x->upstream)) {
		if (understood)
			dns_each_address(x->message, x->size, &x->question, note_address, x);
		return true;
	}
	/* Alone, the client would have heard at once that nobody listens there. */
	if (!understood || x->door->type == SOCK_STREAM || errno == EAGAIN)
		return false;
	x->size = dns_make_error(x->message, &x->question, ns_r_servfail);
	return true;
}

static void exchange_free(struct exchange *x)
{
	close_fd(&x->connection);
	close_fd(&x->upstream);
	g_free(x);
}

static void serve(void *data, void *unused)
{
	struct exchange *x = data;

	if (x->connection < 0) {
		if (resolve(x))
			transmit(x, x->door->fd, &x->from);
	} else {
		limit_waiting(x->connection);
		while (receive(x, x->connection) && resolve(x) && transmit(x, x->connection, NULL))
			;
	}
	exchange_free(x);
}

static bool identify_client(struct exchange *x)
{
	const struct door *door = x->door;
	SESSION_LOCKED(door->relay->session);

	endpoint_parse(&x->from);

	const struct client *client =
		g_hash_table_lookup(door->relay->clients, client_key(door->type, x->from.port));

	if (!client || !servers_is_this_machine(door->relay->session->servers, &x->from.ip))
		return false;
	x->client = *client;
	return true;
}

static gboolean on_knock(int fd, GIOCondition condition, void *data)
{
	const struct door *door = data;
	struct exchange *x = g_new0(struct exchange, 1);
	ssize_t r;

	x->door = door;
	x->connection = x->upstream = -1;
	x->from.length = sizeof(x->from.raw);
	if (door->type == SOCK_STREAM)
		r = x->connection = accept4(fd, &x->from.raw.any, &x->from.length, SOCK_CLOEXEC);
	else
		r = recvfrom(fd, x->message, sizeof(x->message), 0, &x->from.raw.any,
			     &x->from.length);
	x->size = (size_t)r;
	if (r >= 0 && identify_client(x) &&
	    g_thread_pool_unprocessed(door->relay->pool) < MOST_WAITING)
		g_thread_pool_push(door->relay->pool, x, NULL);
	else
		exchange_free(x);
	return G_SOURCE_CONTINUE;
}

struct relay *relay_new(struct session *session)
{
	struct relay *relay = g_new0(struct relay, 1);

	relay->session = session;
	relay->doors = g_ptr_array_new();
	relay->clients = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return relay;
}

/*
 * The door stands at the local address from which the server is reached. So the client's socket
 * gets the source address that it would have got alone, which some programs connect only to learn.
 */
static int open_door(struct relay *relay, int type, const struct endpoint *server)
{
	AUTO_CLOSE int probe = connect_to(server, SOCK_DGRAM);

	if (probe < 0 || relay->doors->len >= MOST_DOORS)
		return MIN(probe, 0) ?: -ENOBUFS;

	struct endpoint local = endpoint_of_socket(probe);
	AUTO_CLOSE int fd = socket(local.raw.any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	endpoint_set(&local, &local.ip, 0);
	if (fd < 0 || bind(fd, &local.raw.any, local.length) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return -errno;

	struct door *door = g_new(struct door, 1);

	*door = (struct door){ relay, type, fd, *server, endpoint_of_socket(fd) };
	if (!relay->pool)
		relay->pool = g_thread_pool_new(serve, NULL, MOST_THREADS, FALSE, NULL);
	g_ptr_array_add(relay->doors, door);
	g_unix_fd_add(take_fd(&fd), G_IO_IN, on_knock, door);
	return 0;
}

static const struct door *find_door(const struct relay *relay, int type,
				    const struct endpoint *server)
{
	FOR_EACH_PTR(const struct door, door, relay->doors)
		if (door->type == type && endpoint_equal(&door->server, server))
			return door;
	return NULL;
}

int relay_redirect(struct relay *relay, int type, struct endpoint *server)
{
	struct endpoint plain =
		ip_is_v4(&server->ip) ? endpoint_make(&server->ip, server->port) : *server;
	int r = find_door(relay, type, &plain) ? 0 : open_door(relay, type, &plain);
	const struct door *door = find_door(relay, type, &plain);

	if (door)
		endpoint_set(server, &door->local.ip, door->local.port);
	return r;
}

void relay_disguise(struct relay *relay, struct endpoint *source)
{
	FOR_EACH_PTR(const struct door, door, relay->doors)
		if (door->type == SOCK_DGRAM && endpoint_equal(&door->local, source))
			endpoint_set(source, &door->server.ip, door->server.port);
}

void relay_admit(struct relay *relay, int socket, int type, const struct event *caller)
{
	struct client client = { socket_cookie(socket), caller->process, caller->program };

	g_strlcpy(client.name, caller->name, sizeof(client.name));
	g_hash_table_insert(relay->clients, client_key(type, endpoint_of_socket(socket).port),
			    g_memdup2(&client, sizeof(client)));
}

bool relay_has_admitted(struct relay *relay, int socket)
{
	const struct client *client = g_hash_table_lookup(
		relay->clients, client_key(SOCK_DGRAM, endpoint_of_socket(socket).port));

	return client && client->cookie == socket_cookie(socket);
}
