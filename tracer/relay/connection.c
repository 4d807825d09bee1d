#include "tracer/relay/connection.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "tracer/net/sockaddr.h"
#include "tracer/relay/agent.h"
#include "tracer/relay/ask.h"
#include "tracer/relay/known_hosts.h"
#include "tracer/relay/side.h"
#include "tracer/relay/stream.h"

enum {
	COUNT_EVERY_BYTES = 64 << 20,
	JOIN_MILLISECONDS = 10000,
	LINGER_MILLISECONDS = 1000,
	/* A client that hangs up this soon after the handshake has probably looked at our
	 * certificate. */
	SOON_MICROSECONDS = 1000000,
};

static const GPtrArray *credentials;
static GThreadPool *threads;
static int ending; /* an eventfd that stays readable */
static atomic_bool is_ending;
static atomic_int open_count;

struct connection {
	struct flow_message flow;
	struct side client, server;
	struct stream *stream;
	enum stream_state state;
	bool has_switched; /* by what the server said, so that bytes which were held may pass */
	int64_t counted_sent, counted_received;
	int64_t decrypted_at, hello_bytes;
};

static void count(struct connection *c, bool is_last)
{
	struct traffic_message traffic = { c->flow.flow, c->server.bytes_out - c->counted_sent,
					   c->server.bytes_in - c->counted_received, is_last };

	c->counted_sent = c->server.bytes_out;
	c->counted_received = c->server.bytes_in;
	if (is_last || traffic.sent || traffic.received)
		ask_to_count(&traffic);
}

/* The bytes so far were for the host before this one. */
static bool ask(const struct request_message *request, void *connection)
{
	count(connection, false);

	bool goes_on = ask_about(request);

	if (goes_on && request->kind == REQUEST_TUNNEL)
		known_hosts_note_peer(request->name, request->port);
	return goes_on;
}

/* Returns false if the session ends first, or the time is up. */
static bool await(int fd, short event, int milliseconds)
{
	struct pollfd waits[] = { { fd, event }, { ending, POLLIN } };

	return poll(waits, G_N_ELEMENTS(waits), milliseconds) > 0 && waits[0].revents;
}

/*
 * The client's SYN went to a port that drops it. Once the server has answered, we send ours from
 * that port, and TCP joins the two. So its connect ends when and how it would have without us.
 */
static bool join_client(const struct flow_message *flow)
{
	struct endpoint client = endpoint_of_socket(flow->client),
			near = endpoint_of_socket(flow->near);
	struct endpoint to = near;

	endpoint_set(&to, &client.ip, client.port);
	if (!await(flow->far, POLLOUT, -1) || socket_option(flow->far, SO_ERROR) != 0 ||
	    (connect(flow->near, &to.raw.any, to.length) < 0 && errno != EINPROGRESS) ||
	    !await(flow->near, POLLOUT, JOIN_MILLISECONDS))
		return false;

	/* The command could have given its port up to another socket. */
	struct endpoint peer = endpoint_of_peer(flow->client);

	client = endpoint_of_socket(flow->client);
	return endpoint_equal(&peer, &near) && endpoint_equal(&client, &to);
}

static void report(struct connection *c, enum request_kind kind, const char *what, const char *why)
{
	g_autofree char *text = g_strdup_printf("%s: %s", what, why);

	if (!is_ending)
		stream_report(c->stream, kind, text);
}

#define DISTRUSTS                                                                                  \
	"the client did not take the session's certificate, which a credential needs; it may pin " \
	"certificates, keep its own list of them, or insist on HTTP/2"

static bool end_tls(struct connection *c)
{
	static const char bad_certificate[] = "\x15\x03\x03\x00\x02\x02\x2a";
	const char *host = stream_host(c->stream);
	const char *why = c->server.out->len || c->server.in->len || c->client.out->len
				  ? "it spoke out of turn"
				  : side_shake_hands(&c->server, tls_connect_to(host), ending);

	if (why) {
		report(c, REQUEST_FAILED,
		       "the credential is withheld, as the server is not verified", why);
		send(c->client.fd, bad_certificate, sizeof(bad_certificate) - 1, MSG_NOSIGNAL);
		return false;
	}
	why = side_shake_hands(&c->client, tls_pose_as(host), ending);
	if (why)
		report(c,
		       strstr(why, "alert") || strstr(why, "protocol") ? REQUEST_FAILED
								       : REQUEST_ABANDONED,
		       DISTRUSTS, why);
	c->decrypted_at = g_get_monotonic_time();
	c->hello_bytes = c->client.bytes_in;
	return !why;
}

/* Passes on all that @from has read, without a copy. @to has nothing left to write. */
static void swap_buffers(struct side *from, struct side *to)
{
	GByteArray *empty = to->out;

	to->out = from->in;
	from->in = empty;
}

/* A reset is passed on as one, when the connection is closed. */
static bool pass_end_on(const struct side *from, struct side *to)
{
	return from->has_ended && (!from->was_reset || from->ssl) && side_shut(to, from->was_reset);
}

/* Each reads only when all before has been written, so that memory stays flat. */
static bool carry_up(struct connection *c)
{
	struct side *from = &c->client, *to = &c->server;
	bool has_read = !to->out->len && c->state == STREAM_GOES_ON && side_read(from);

	if (from->in->len && (has_read || c->state == STREAM_WAITS || c->has_switched))
		c->state = stream_from_client(c->stream, from->in, to->out, from->out);
	if (from->has_ended && from->in->len && c->state == STREAM_GOES_ON)
		c->state = stream_end_client(c->stream, from->in, to->out, from->out);
	c->has_switched = false;
	if (c->state == STREAM_ENDS_TLS)
		return true;

	bool has_written = side_write(to);

	return (c->state == STREAM_GOES_ON && pass_end_on(from, to)) || has_read || has_written;
}

static bool carry_down(struct connection *c)
{
	struct side *from = &c->server, *to = &c->client;
	bool has_read = !to->out->len && !is_ending && side_read(from);

	if (has_read && from->has_ended)
		stream_end_server(c->stream, from->in, to->out);
	else if (has_read && stream_is_opaque(c->stream))
		swap_buffers(from, to);
	else if (has_read)
		stream_from_server(c->stream, from->in, to->out);
	c->has_switched = has_read && c->state == STREAM_GOES_ON && stream_is_opaque(c->stream);

	bool has_written = side_write(to);
	bool has_shut = pass_end_on(from, to);

	return has_read || has_written || has_shut;
}

static bool is_over(const struct connection *c)
{
	const struct side *client = &c->client, *server = &c->server;
	bool has_sent_all = client->has_ended && !server->out->len;

	if (c->state == STREAM_REFUSED || (server->was_reset && !server->ssl) ||
	    (server->has_failed && server->has_ended))
		return !client->out->len;
	if (is_ending && (c->state == STREAM_WAITS || server->has_failed))
		return true;
	return (has_sent_all &&
		(is_ending || client->has_failed || (client->was_reset && !client->ssl))) ||
	       (server->has_ended && !client->out->len &&
		(has_sent_all || c->state == STREAM_WAITS));
}

/* Closing with unread bytes would reset the connection, and the client might not see our reply. */
static void linger(struct side *client)
{
	side_shut(client, false);
	for (int64_t end = client->bytes_in + COUNT_EVERY_BYTES;
	     !client->has_ended && client->bytes_in < end &&
	     (side_read(client) || await(client->fd, POLLIN, LINGER_MILLISECONDS));)
		g_byte_array_set_size(client->in, 0);
}

static void pass_reset_on(const struct side *from, const struct side *to)
{
	if (from->was_reset && !from->ssl)
		setsockopt(to->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
}

static void carry(struct connection *c)
{
	while (!is_over(c)) {
		bool was_ending = is_ending;

		c->client.wants = c->server.wants = 0;

		bool has_moved = carry_up(c);

		if (c->state == STREAM_ENDS_TLS && !end_tls(c))
			return;
		c->state = c->state == STREAM_ENDS_TLS ? STREAM_GOES_ON : c->state;
		has_moved |= c->state == STREAM_REFUSED ? side_write(&c->client) : carry_down(c);
		if (c->server.bytes_in + c->server.bytes_out - c->counted_received -
			    c->counted_sent >
		    COUNT_EVERY_BYTES)
			count(c, false);

		struct pollfd waits[] = { { c->client.wants ? c->client.fd : -1, c->client.wants },
					  { c->server.wants ? c->server.fd : -1, c->server.wants },
					  { was_ending ? -1 : ending, POLLIN } };

		if (!has_moved && !is_over(c))
			poll(waits, G_N_ELEMENTS(waits), -1);
	}
	if (c->state == STREAM_REFUSED)
		linger(&c->client);
	pass_reset_on(&c->server, &c->client);
	pass_reset_on(&c->client, &c->server);
	if (c->decrypted_at && c->client.bytes_in == c->hello_bytes &&
	    g_get_monotonic_time() - c->decrypted_at < SOON_MICROSECONDS)
		report(c, REQUEST_ABANDONED, DISTRUSTS, "it hung up with no request");
}

static void serve(void *data, void *unused)
{
	struct connection *c = data;
	struct flow_message *flow = &c->flow;

	if (flow->role == PEER_AGENT) {
		agent_serve(flow->flow, flow->near, flow->far);
	} else if (join_client(flow)) {
		close_fd(&flow->client);
		c->client = side_new(take_fd(&flow->near));
		c->server = side_new(take_fd(&flow->far));
		setsockopt(c->server.fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
		c->stream = stream_new(flow, credentials, ask, c);
		known_hosts_note_peer(ip_format(&flow->ip).text, flow->port);
		if (flow->name && flow->name_is_allowed)
			known_hosts_note_peer(flow->name, flow->port);
		carry(c);
		stream_free(c->stream);
		side_clear(&c->client);
		side_clear(&c->server);
	} else {
		shutdown(flow->client, SHUT_RDWR);
	}
	wire_close_fds(MESSAGE_FLOW, flow);
	count(c, true);
	g_free((char *)flow->name);
	g_free(c);
	open_count--;
}

void connections_start(const GPtrArray *given)
{
	credentials = given;
	threads = g_thread_pool_new(serve, NULL, -1, FALSE, NULL);
	ending = eventfd(0, EFD_CLOEXEC);
}

void connections_add(const struct flow_message *flow)
{
	struct connection *c = g_new0(struct connection, 1);

	c->flow = *flow;
	c->flow.name = g_strdup(flow->name);
	open_count++;
	g_thread_pool_push(threads, c, NULL);
}

void connections_end(void)
{
	is_ending = true;
	eventfd_write(ending, 1);
}

bool connections_are_open(void)
{
	return open_count;
}
