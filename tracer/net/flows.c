#include "tracer/net/flows.h"

#include <poll.h>
#include <stdatomic.h>

#include "tracer/transport/wire.h"

enum {
	PATIENCE_MILLISECONDS = 5000, /* with a relay that takes no messages */
	SETTLING_MICROSECONDS = 50000,
	ENDING_MICROSECONDS = 300000,
};

struct flows {
	int relay;
	atomic_uint_least64_t last_id;
	atomic_bool has_disguises;
	GMutex lock;
	GCond removed;
	GArray *doors;	     /* struct endpoint; their sockets stay open for good */
	GHashTable *servers; /* by the two ports -> struct sockaddr_in6, or a shorter one */
	GHashTable *origins; /* by id */
};

static void origin_free(void *data)
{
	program_unref(((struct flow_origin *)data)->program);
	g_free(data);
}

struct flows *flows_new(int relay)
{
	struct flows *flows = g_new0(struct flows, 1);

	flows->relay = relay;
	flows->doors = g_array_new(FALSE, FALSE, sizeof(struct endpoint));
	flows->servers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	flows->origins = g_hash_table_new_full(NULL, NULL, NULL, origin_free);
	return flows;
}

uint64_t flows_next_id(struct flows *flows)
{
	return ++flows->last_id;
}

int flows_open_near(const struct endpoint *door)
{
	struct endpoint plain = ip_is_v4(&door->ip) ? endpoint_make(&door->ip, door->port) : *door;
	AUTO_CLOSE int fd =
		socket(plain.raw.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	/* A new door binds first: with SO_REUSEPORT it could get the port of another session's. */
	if (fd < 0 || (!plain.port && bind(fd, &plain.raw.any, plain.length) < 0) ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)) < 0 ||
	    (plain.port && bind(fd, &plain.raw.any, plain.length) < 0))
		return -errno;
	return take_fd(&fd);
}

/*
 * Without a listener, the kernel would answer the SYN with a reset. This one demands a TTL of 255,
 * more than a SYN has, and so the kernel drops it.
 */
static int open_door(struct flows *flows, struct endpoint *door)
{
	bool is_v4 = ip_is_v4(&door->ip);
	AUTO_CLOSE int fd = flows_open_near(door);

	if (fd < 0)
		return fd;
	if (setsockopt(fd, is_v4 ? IPPROTO_IP : IPPROTO_IPV6, is_v4 ? IP_MINTTL : IPV6_MINHOPCOUNT,
		       &(int){ UINT8_MAX }, sizeof(int)) < 0 ||
	    listen(fd, 1) < 0)
		return -errno;
	endpoint_set(door, &door->ip, endpoint_of_socket(take_fd(&fd)).port);
	g_array_append_vals(flows->doors, door, 1);
	return 0;
}

static const struct endpoint *door_at(const struct flows *flows, const struct ip *ip)
{
	for (guint i = 0; i < flows->doors->len; i++)
		if (ip_equal(&g_array_index(flows->doors, struct endpoint, i).ip, ip))
			return &g_array_index(flows->doors, struct endpoint, i);
	return NULL;
}

int flows_find_door(struct flows *flows, const struct endpoint *server, struct endpoint *ret)
{
	int r = endpoint_find_source(server, ret);

	if (r < 0)
		return r;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->lock);
	const struct endpoint *door = door_at(flows, &ret->ip);

	if (!door)
		return open_door(flows, ret);
	endpoint_set(ret, &door->ip, door->port);
	return 0;
}

static void *key_of(int client, const struct endpoint *door)
{
	return GUINT_TO_POINTER((unsigned)door->port << 16 |
				(unsigned)endpoint_of_socket(client).port);
}

void flows_disguise(struct flows *flows, int client, const struct endpoint *door,
		    const struct endpoint *server)
{
	void *key = key_of(client, door);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->lock);

	g_hash_table_insert(flows->servers, key,
			    g_memdup2(&server->raw.v6, sizeof(server->raw.v6)));
	flows->has_disguises = true;
}

bool flows_have_disguises(const struct flows *flows)
{
	return flows->has_disguises;
}

bool flows_find_server(struct flows *flows, int client, struct endpoint *ret)
{
	*ret = endpoint_of_peer(client);
	if (ret->kind != ENDPOINT_IP)
		return false;

	void *key = key_of(client, ret);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->lock);
	const struct endpoint *door = door_at(flows, &ret->ip);
	const struct sockaddr_in6 *server =
		door && door->port == ret->port ? g_hash_table_lookup(flows->servers, key) : NULL;

	if (server)
		ret->raw.v6 = *server;
	return server != NULL;
}

static int send_to_relay(const struct flows *flows, enum message_type type, const void *message)
{
	int r = wire_send(flows->relay, type, message);

	while (r == -EAGAIN &&
	       poll(&(struct pollfd){ flows->relay, POLLOUT }, 1, PATIENCE_MILLISECONDS) != 0)
		r = wire_send(flows->relay, type, message);
	return r == -EAGAIN ? -ETIMEDOUT : r;
}

int flows_hand_over(struct flows *flows, const struct flow_message *message,
		    const struct flow_origin *origin)
{
	program_ref(origin->program);
	g_mutex_lock(&flows->lock);
	g_hash_table_insert(flows->origins, GSIZE_TO_POINTER(message->flow),
			    g_memdup2(origin, sizeof(*origin)));
	g_mutex_unlock(&flows->lock);

	int r = send_to_relay(flows, MESSAGE_FLOW, message);

	if (r < 0)
		flows_remove(flows, message->flow);
	return r;
}

bool flows_find(struct flows *flows, uint64_t flow, struct flow_origin *ret)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->lock);
	const struct flow_origin *origin =
		g_hash_table_lookup(flows->origins, GSIZE_TO_POINTER(flow));

	if (origin) {
		*ret = *origin;
		program_ref(ret->program);
	}
	return origin != NULL;
}

void flows_remove(struct flows *flows, uint64_t flow)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->lock);

	g_hash_table_remove(flows->origins, GSIZE_TO_POINTER(flow));
	g_cond_broadcast(&flows->removed);
}

static gboolean is_special_to(void *flow, void *value, void *process)
{
	const struct flow_origin *origin = value;

	return !process ||
	       (origin->role != PEER_ORDINARY && origin->process == *(int64_t *)process);
}

/* Without a @process, it waits for all. Returns whether they have gone. */
static bool await_removal(struct flows *flows, int64_t *process, int microseconds)
{
	int64_t end = g_get_monotonic_time() + microseconds;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->lock);

	while (g_hash_table_find(flows->origins, is_special_to, process))
		if (!g_cond_wait_until(&flows->removed, &flows->lock, end))
			return false;
	return true;
}

void flows_settle(struct flows *flows, int64_t process)
{
	await_removal(flows, &process, SETTLING_MICROSECONDS);
}

bool flows_end(struct flows *flows)
{
	return await_removal(flows, NULL, 0) ||
	       wire_send(flows->relay, MESSAGE_ENDING, &(uint64_t){ 0 }) < 0 ||
	       await_removal(flows, NULL, ENDING_MICROSECONDS);
}
