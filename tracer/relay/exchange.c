#include "tracer/relay/exchange.h"

#include "tracer/relay/ask.h"
#include "tracer/relay/dns.h"

enum {
	/* Beyond this, the one that has waited longest for its server makes room. */
	MOST_WAITING = 512,
	MOST_EXCHANGES = 2 * MOST_WAITING,
	TIMEOUT_SECONDS = 15,
};

struct exchange {
	struct listener *listener;
	int connection;
	int upstream;
	struct endpoint from;
	GList waiting; /* its link in that queue */
	struct dns_question question;
	size_t size;
	uint8_t message[NS_MAXMSG];
};

static GMutex lock;
static GQueue waiting;
static int exchange_count;

static void listener_clear(void *listener)
{
	close_fd(&((struct listener *)listener)->socket);
}

void listener_unref(struct listener *listener)
{
	g_atomic_rc_box_release_full(listener, listener_clear);
}

static void limit_waiting(int socket)
{
	struct timeval timeout = { TIMEOUT_SECONDS };

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

/* Over TCP, each message comes after its length. */
static bool receive(struct exchange *x, int fd)
{
	uint16_t length;

	if (x->listener->type == SOCK_DGRAM) {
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
	struct iovec parts[] = { { &length, x->listener->type == SOCK_STREAM ? sizeof(length) : 0 },
				 { x->message, x->size } };
	struct msghdr header = { to ? &to->raw : NULL, to ? to->length : 0, parts, 2 };

	return sendmsg(fd, &header, MSG_NOSIGNAL) > 0;
}

static struct dns_message describe(const struct exchange *x, bool understood)
{
	const struct listener *listener = x->listener;

	return (struct dns_message){ listener->type,	 listener->server.ip,
				     listener->local.ip, x->from.ip,
				     x->from.port,	 understood ? x->question.name : NULL };
}

/* The monitor judges the question, and records it. */
static enum dns_verdict ask_monitor(const struct exchange *x, bool understood)
{
	AUTO_CLOSE int conversation = ask_start_conversation();
	struct dns_message message = describe(x, understood);
	uint8_t verdict = DNS_DROP;

	message.is_reverse = understood && dns_reverse_address(message.name, &message.address);
	if (wire_send(conversation, MESSAGE_DNS_QUESTION, &message) == 0)
		recv(conversation, &verdict, sizeof(verdict), 0);
	return verdict;
}

static void add_address(const struct ip *ip, void *addresses)
{
	g_array_append_val(addresses, *ip);
}

/* The client may connect as soon as it has the reply, so the monitor must know the name first. */
static void tell_addresses(const struct exchange *x)
{
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(struct ip));
	struct dns_message message = describe(x, true);

	dns_each_address(x->message, x->size, &x->question, add_address, addresses);
	if (!addresses->len)
		return;

	AUTO_CLOSE int conversation = ask_start_conversation();

	for (guint i = 0; i < addresses->len; i++) {
		message.address = g_array_index(addresses, struct ip, i);
		wire_send(conversation, MESSAGE_DNS_ADDRESS, &message);
	}
	shutdown(conversation, SHUT_WR);
	recv(conversation, &(char){ 0 }, 1, 0);
}

static void set_waiting(struct exchange *x, bool is_waiting)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	if (is_waiting) {
		x->waiting.data = x;
		g_queue_push_tail_link(&waiting, &x->waiting);
	} else if (x->waiting.data) {
		g_queue_unlink(&waiting, &x->waiting);
	}
	if (waiting.length > MOST_WAITING) {
		struct exchange *oldest = g_steal_pointer(&g_queue_pop_head_link(&waiting)->data);

		shutdown(oldest->upstream, SHUT_RDWR);
	}
}

/* Replaces the query by the server's reply. Returns 0, or the -errno of the failure. */
static int ask_server(struct exchange *x)
{
	const struct endpoint *server = &x->listener->server;
	bool is_new = x->upstream < 0;

	if (is_new) {
		x->upstream =
			socket(server->raw.any.sa_family, x->listener->type | SOCK_CLOEXEC, 0);
		limit_waiting(x->upstream);
	}
	set_waiting(x, true);
	errno = EAGAIN; /* stays so if it had to make room */

	int r = (!is_new || connect(x->upstream, &server->raw.any, server->length) == 0) &&
				transmit(x, x->upstream, NULL) && receive(x, x->upstream)
			? 0
			: -errno;

	set_waiting(x, false);
	return r;
}

/* Replaces the query in x->message by its reply. Returns false if there is none to give. */
static bool resolve(struct exchange *x)
{
	bool understood = dns_read_query(x->message, x->size, &x->question);
	enum dns_verdict verdict = ask_monitor(x, understood);

	if (verdict != DNS_FORWARD) {
		if (understood)
			x->size = dns_make_error(x->message, &x->question, ns_r_nxdomain);
		return understood && verdict == DNS_REFUSE;
	}

	int r = ask_server(x);

	if (r == 0 && understood)
		tell_addresses(x);
	if (r == 0 || r == -EAGAIN || !understood || x->listener->type == SOCK_STREAM)
		return r == 0;
	/* Without us, the client would have heard at once that nobody listens there. */
	x->size = dns_make_error(x->message, &x->question, ns_r_servfail);
	return true;
}

static void exchange_free(struct exchange *x)
{
	close_fd(&x->connection);
	close_fd(&x->upstream);
	listener_unref(x->listener);
	g_atomic_int_add(&exchange_count, -1);
	g_free(x);
}

static void serve(void *data, void *unused)
{
	struct exchange *x = data;

	if (x->connection < 0) {
		if (resolve(x))
			transmit(x, x->listener->socket, &x->from);
	} else {
		limit_waiting(x->connection);
		while (receive(x, x->connection) && resolve(x) && transmit(x, x->connection, NULL))
			;
	}
	exchange_free(x);
}

void exchange_accept(struct listener *listener)
{
	static GThreadPool *pool;
	struct exchange *x = g_new0(struct exchange, 1);
	bool has_room = g_atomic_int_add(&exchange_count, 1) < MOST_EXCHANGES;
	struct sockaddr *from = &x->from.raw.any;
	ssize_t r;

	x->listener = g_atomic_rc_box_acquire(listener);
	x->connection = x->upstream = -1;
	x->from.length = sizeof(x->from.raw);
	if (listener->type == SOCK_STREAM)
		r = x->connection = accept4(listener->socket, from, &x->from.length, SOCK_CLOEXEC);
	else
		r = recvfrom(listener->socket, x->message, sizeof(x->message), 0, from,
			     &x->from.length);
	x->size = (size_t)r;
	endpoint_parse(&x->from);
	pool = pool ?: g_thread_pool_new(serve, NULL, -1, FALSE, NULL);
	if (r >= 0 && has_room)
		g_thread_pool_push(pool, x, NULL);
	else
		exchange_free(x);
}
