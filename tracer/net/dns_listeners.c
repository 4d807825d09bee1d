#include "tracer/net/dns_listeners.h"

#include "tracer/net/servers.h"

struct listener {
	int type; /* 0 if the slot is free */
	struct endpoint server;
	struct endpoint local;
};

struct admitted {
	uint64_t cookie;
	struct dns_client client;
};

struct dns_listeners {
	int relay;
	GMutex lock;
	struct listener slots[MOST_DNS_LISTENERS];
	unsigned next_slot;  /* once all are taken, the oldest */
	GHashTable *clients; /* by type and local port */
};

static void admitted_free(void *data)
{
	struct admitted *admitted = data;

	program_unref(admitted->client.program);
	g_free(admitted);
}

struct dns_listeners *dns_listeners_new(int relay)
{
	struct dns_listeners *listeners = g_new0(struct dns_listeners, 1);

	listeners->relay = relay;
	listeners->clients = g_hash_table_new_full(NULL, NULL, NULL, admitted_free);
	return listeners;
}

static int open_listener(struct dns_listeners *listeners, int type, const struct endpoint *server,
			 const struct endpoint *local, const struct listener **ret)
{
	AUTO_CLOSE int fd =
		socket(local->raw.any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct dns_listener_message message = { fd, listeners->next_slot, type, server->raw.storage,
						server->length };

	if (fd < 0 || bind(fd, &local->raw.any, local->length) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return -errno;

	int r = wire_send(listeners->relay, MESSAGE_DNS_LISTENER, &message);

	if (r < 0)
		return r;
	listeners->slots[message.slot] = (struct listener){ type, *server, endpoint_of_socket(fd) };
	listeners->next_slot = (message.slot + 1) % MOST_DNS_LISTENERS;
	*ret = &listeners->slots[message.slot];
	return 0;
}

/*
 * A listener stands at the local address from which its server is reached. So the client's socket
 * gets the source address that it would have got alone, which some programs connect only to learn.
 * That address changes with the network, so it is looked up for each query.
 */
int dns_redirect(struct dns_listeners *listeners, int type, struct endpoint *server)
{
	struct endpoint plain =
		ip_is_v4(&server->ip) ? endpoint_make(&server->ip, server->port) : *server;
	struct endpoint local;
	int r = endpoint_find_source(&plain, &local);

	if (r < 0)
		return r;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listeners->lock);
	const struct listener *found = NULL;

	FOR_EACH(slot, listeners->slots)
		if (slot->type == type && endpoint_equal(&slot->server, &plain) &&
		    ip_equal(&slot->local.ip, &local.ip))
			found = slot;
	r = found ? 0 : open_listener(listeners, type, &plain, &local, &found);
	if (found)
		endpoint_set(server, &found->local.ip, found->local.port);
	return r;
}

void dns_restore_source(struct dns_listeners *listeners, struct endpoint *source)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listeners->lock);

	FOR_EACH(slot, listeners->slots)
		if (slot->type == SOCK_DGRAM && endpoint_equal(&slot->local, source))
			endpoint_set(source, &slot->server.ip, slot->server.port);
}

static void *client_key(int type, int port)
{
	return GINT_TO_POINTER(type << 16 | port);
}

int dns_admit(struct dns_listeners *listeners, int socket, int type, const struct caller *caller)
{
	struct endpoint own = endpoint_of_socket(socket);

	/*
	 * Sending would choose a port too, but the question could then reach us before we knew it.
	 */
	if (!own.port && bind(socket, &own.raw.any, own.length) < 0 && errno != EINVAL)
		return -errno;

	struct admitted admitted = { socket_cookie(socket),
				     { caller->process->id, program_ref(caller->program) } };
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listeners->lock);

	g_hash_table_insert(listeners->clients, client_key(type, endpoint_of_socket(socket).port),
			    g_memdup2(&admitted, sizeof(admitted)));
	return 0;
}

bool dns_has_admitted(struct dns_listeners *listeners, int socket)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listeners->lock);
	const struct admitted *admitted = g_hash_table_lookup(
		listeners->clients, client_key(SOCK_DGRAM, endpoint_of_socket(socket).port));

	return admitted && admitted->cookie == socket_cookie(socket);
}

bool dns_find_client(struct dns_listeners *listeners, int type, int port, struct dns_client *ret)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listeners->lock);
	const struct admitted *admitted =
		g_hash_table_lookup(listeners->clients, client_key(type & 0xff, port & 0xffff));

	if (admitted)
		*ret = (struct dns_client){ admitted->client.process,
					    program_ref(admitted->client.program) };
	return admitted != NULL;
}
