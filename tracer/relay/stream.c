#include "tracer/relay/stream.h"

#include "tracer/relay/hello.h"
#include "tracer/relay/sniff.h"
#include "tracer/relay/swaps.h"

enum {
	MOST_UNANSWERED = 1000,
};

/* What a request's answer can do. */
enum expectation {
	EXPECTS_ANSWER = 1,
	EXPECTS_HEAD_ONLY,
	EXPECTS_UPGRADE,
	EXPECTS_TUNNEL,
};

struct stream {
	uint64_t flow;
	const GPtrArray *credentials;
	stream_asker *ask;
	void *data;

	enum protocol protocol;
	size_t passed;	/* of the bytes in hand, while the protocol was undecided */
	size_t greeted; /* of those, what the hello has had */
	bool has_heard_client;
	struct hello *hello;

	char *server; /* the name by which it was most likely found, or its address */
	struct ip_text address;
	bool is_to_proxy; /* the user's, and no tunnel has begun */
	bool is_inward;
	bool is_decrypted;
	int port;     /* of the server, or of the tunnel's end */
	char *tunnel; /* the host at that end, or NULL */
	struct {
		char *name, *via;
		int port;
	} allowed; /* the last that was */

	struct http_reader request, response;
	GQueue unanswered;
	bool is_switching;
	bool has_lost_track; /* of the answers */
	bool has_told_of_stray;
	GHashTable *echoes;
	GByteArray *held; /* the last bytes of a body so far, which could start an echo */
};

static void note_allowed(struct stream *stream, const char *name, int port, const char *via)
{
	char *new_name = g_strdup(name), *new_via = g_strdup(via);

	g_free(stream->allowed.name);
	g_free(stream->allowed.via);
	stream->allowed.name = new_name;
	stream->allowed.via = new_via;
	stream->allowed.port = port;
}

struct stream *stream_new(const struct flow_message *flow, const GPtrArray *credentials,
			  stream_asker *ask, void *data)
{
	struct stream *stream = g_new(struct stream, 1);

	*stream = (struct stream){ flow->flow,
				   credentials,
				   ask,
				   data,
				   .is_to_proxy = flow->role == PEER_PROXY,
				   .is_inward = flow->is_inward,
				   .port = flow->port,
				   .address = ip_format(&flow->ip),
				   .request = http_reader_new(),
				   .response = http_reader_new(),
				   .echoes = string_table_new(g_free),
				   .held = g_byte_array_new() };
	stream->server = g_strdup(flow->name ?: stream->address.text);
	if (flow->name_is_allowed && !stream->is_to_proxy)
		note_allowed(stream, stream->server, flow->port, NULL);
	return stream;
}

void stream_free(struct stream *stream)
{
	hello_free(stream->hello);
	note_allowed(stream, NULL, 0, NULL);
	http_reader_clear(&stream->request);
	http_reader_clear(&stream->response);
	g_queue_clear(&stream->unanswered);
	g_hash_table_unref(stream->echoes);
	g_byte_array_unref(stream->held);
	g_free(stream->tunnel);
	g_free(stream->server);
	g_free(stream);
}

const char *stream_host(const struct stream *stream)
{
	return stream->allowed.name;
}

bool stream_is_opaque(const struct stream *stream)
{
	return stream->protocol == PROTOCOL_OTHER && !g_hash_table_size(stream->echoes);
}

void stream_report(struct stream *stream, enum request_kind kind, const char *why)
{
	stream->ask(&(struct request_message){ stream->flow, kind, stream->allowed.name,
					       stream->allowed.port ?: stream->port,
					       stream->allowed.via, why },
		    stream->data);
}

static bool may_reach(struct stream *stream, enum request_kind kind, const char *name, int port,
		      const char *via)
{
	bool is_known = streq(name, stream->allowed.name) && port == stream->allowed.port &&
			streq(via, stream->allowed.via);

	if (!is_known &&
	    !stream->ask(&(struct request_message){ stream->flow, kind, name, port, via },
			 stream->data))
		return false;
	note_allowed(stream, name, port, via);
	return true;
}

static void pass(struct stream *stream, GByteArray *in, size_t size, GByteArray *out)
{
	g_byte_array_append(out, in->data + stream->passed, (guint)(size - stream->passed));
	g_byte_array_remove_range(in, 0, (guint)size);
	stream->passed = 0;
}

static enum stream_state refuse(const struct stream *stream, GByteArray *reply)
{
	static const char access_denied[] = "\x15\x03\x03\x00\x02\x02\x31";
	static const char forbidden[] =
		"HTTP/1.1 403 Refused by agenttrace\r\nContent-Type: text/plain\r\n"
		"Connection: close\r\nContent-Length: 41\r\n\r\n"
		"agenttrace: the sandbox refused this host";

	if (stream->protocol == PROTOCOL_TLS)
		g_byte_array_append(reply, (const uint8_t *)access_denied,
				    sizeof(access_denied) - 1);
	/* While an earlier request is unanswered, the client would take this for its answer. */
	else if (stream->protocol == PROTOCOL_HTTP && !stream->unanswered.length &&
		 !stream->response.is_in_body)
		g_byte_array_append(reply, (const uint8_t *)forbidden, sizeof(forbidden) - 1);
	return STREAM_REFUSED;
}

/* Bytes that name no host for certain pass only where none is needed, as by an address's rule. */
static enum stream_state go_on_unread(struct stream *stream, const char *why, GByteArray *reply)
{
	struct request_message request = { stream->flow, REQUEST_UNREADABLE, NULL,
					   stream->port, stream->tunnel,     why };

	if (stream->is_decrypted)
		stream_report(stream, REQUEST_FAILED, why);
	if (stream->is_decrypted || !stream->ask(&request, stream->data))
		return refuse(stream, reply);
	stream->protocol = PROTOCOL_OTHER;
	return STREAM_GOES_ON;
}

static enum stream_state read_hello(struct stream *stream, GByteArray *in, GByteArray *reply)
{
	g_autofree char *name = NULL;

	stream->hello = stream->hello ?: hello_new();

	bool is_whole = hello_read(stream->hello, in->data + stream->greeted,
				   in->len - stream->greeted, &name);
	/* A client that was given an address sends no name. */
	const char *host = name ?: stream->tunnel ?: stream->address.text;

	stream->greeted = in->len;
	if (!is_whole)
		return STREAM_GOES_ON;
	g_clear_pointer(&stream->hello, hello_free);
	if (stream->is_to_proxy || (!name && !ip_parse(host, &(struct ip){ 0 })))
		return go_on_unread(stream, "its TLS hello names no host, or cannot be read",
				    reply);
	if (!may_reach(stream, REQUEST_TLS, host, stream->port, stream->tunnel))
		return refuse(stream, reply);
	stream->is_decrypted = swaps_concern(stream->credentials, host, stream->port);
	stream->protocol = stream->is_decrypted ? PROTOCOL_HTTP : PROTOCOL_OTHER;
	return stream->is_decrypted ? STREAM_ENDS_TLS : STREAM_GOES_ON;
}

/* Where a request is to go. */
struct aim {
	char *name; /* NULL if it does not say */
	int port;
	bool is_onward; /* it asks the server to be a proxy */
};

/* Returns false if that cannot be told for certain. */
static bool find_aim(const struct stream *stream, struct aim *ret)
{
	const GString *target = stream->request.target;
	bool is_tunnel = stream->request.parser.method == HTTP_CONNECT;
	g_autofree char *in_header = NULL;
	int port = HTTP_PORT, headers = 0;

	FOR_EACH_HEADER(header, &stream->request)
		if (http_header_is(header, "host") && !headers++)
			in_header = sniff_authority(header->value, strlen(header->value), &port);
	if (headers != (in_header != NULL))
		return false;
	if (!is_tunnel && (*target->str == '/' || streq(target->str, "*"))) {
		*ret = (struct aim){ g_strdup(in_header), stream->is_to_proxy ? port : stream->port,
				     stream->is_to_proxy };
		return in_header || !stream->is_to_proxy;
	}
	ret->name = is_tunnel ? sniff_authority(target->str, target->len, &ret->port)
			      : sniff_url(target->str, &ret->port);
	ret->is_onward = is_tunnel || stream->is_to_proxy || ret->port != stream->port ||
			 !streq(ret->name, stream->allowed.name);
	/* Some clients give the proxy's own name as the Host of a CONNECT. */
	return ret->name && ret->port && (is_tunnel || !in_header || streq(in_header, ret->name));
}

/* HTTP/2 would carry requests that we cannot read. Returns whether it took a header out. */
static bool decline_http_2(struct http_reader *request)
{
	bool has_changed = false;

	FOR_EACH_HEADER(header, request)
		if (http_header_is(header, "upgrade") &&
		    (strcasestr(header->value, "h2") || strcasestr(header->value, "tls/"))) {
			g_clear_pointer(&header->name, g_free);
			has_changed = true;
		}
	return has_changed;
}

static bool put_credentials_in(struct stream *stream, const struct aim *aim)
{
	struct http_reader *request = &stream->request;
	const struct credential *stray =
		stream->has_told_of_stray
			? NULL
			: swaps_find_stray(stream->credentials, aim->name, request);
	/* Or a client could have a token cross the internet in the clear, by leaving TLS out. */
	bool is_safe = stream->is_decrypted || aim->port == HTTP_PORT ||
		       (stream->is_inward && !aim->is_onward && !stream->tunnel &&
			aim->port != HTTPS_PORT);
	bool is_for_host =
		is_safe && request->parser.method != HTTP_TRACE &&
		request->parser.method != HTTP_CONNECT &&
		(stream->is_decrypted || stream->is_to_proxy ||
		 (!aim->is_onward && streq(aim->name, stream->tunnel ?: stream->server)));

	if (stray)
		stream_report(stream, REQUEST_STRAY, stray->source);
	stream->has_told_of_stray |= stray != NULL;
	return swaps_apply(
		stream->credentials,
		(struct destination){ is_for_host ? aim->name : NULL, aim->port,
				      stream->is_to_proxy && request->parser.method != HTTP_TRACE },
		request, stream->echoes);
}

static void forward_request(struct stream *stream, const struct aim *aim, GByteArray *in,
			    size_t length, GByteArray *out)
{
	const llhttp_t *parser = &stream->request.parser;
	bool is_declined = decline_http_2(&stream->request);
	enum expectation expectation = parser->method == HTTP_CONNECT	 ? EXPECTS_TUNNEL
				       : parser->upgrade && !is_declined ? EXPECTS_UPGRADE
				       : parser->method == HTTP_HEAD	 ? EXPECTS_HEAD_ONLY
									 : EXPECTS_ANSWER;
	guint start = out->len;

	if (!stream->has_lost_track)
		g_queue_push_tail(&stream->unanswered, GINT_TO_POINTER(expectation));
	stream->is_switching = expectation >= EXPECTS_UPGRADE;
	if (put_credentials_in(stream, aim) || is_declined) {
		http_write_head(&stream->request, (const char *)in->data, length, out);
		g_byte_array_remove_range(out, start, (guint)stream->passed);
		stream->passed = length;
	}
	pass(stream, in, length, out);
}

static enum stream_state read_request(struct stream *stream, GByteArray *in, GByteArray *out,
				      GByteArray *reply)
{
	static const char unreadable[] =
		"its HTTP request cannot be read, or names its host in two ways";
	struct http_reader *request = &stream->request;
	bool is_body = request->is_in_body;
	ssize_t length =
		is_body ? http_read_body(request, (const char *)in->data, in->len)
			: http_read_head(request, HTTP_REQUEST, (const char *)in->data, in->len);
	struct aim aim = { 0 };
	bool is_clear = length >= 0 && (is_body || !length || find_aim(stream, &aim));
	g_autofree char *name = aim.name;

	/* We cannot tell whether the other end is still the same. */
	if (stream->has_lost_track && stream->is_switching && !is_body)
		return go_on_unread(stream, "the answer to its request for a tunnel cannot be read",
				    reply);
	if (!is_clear)
		return go_on_unread(stream, unreadable, reply);
	if (is_body || !length) {
		if (length)
			pass(stream, in, (size_t)length, out);
		return STREAM_GOES_ON;
	}
	if (stream->is_decrypted && (aim.is_onward || !streq(name, stream->allowed.name))) {
		stream_report(stream, REQUEST_FAILED,
			      "a request in that connection names another host");
		return refuse(stream, reply);
	}
	if (name &&
	    !may_reach(stream,
		       request->parser.method == HTTP_CONNECT ? REQUEST_TUNNEL : REQUEST_HTTP, name,
		       aim.port, aim.is_onward ? name : stream->tunnel))
		return refuse(stream, reply);
	forward_request(stream, &aim, in, (size_t)length, out);
	return STREAM_GOES_ON;
}

static enum stream_state read_first_bytes(struct stream *stream, GByteArray *in, GByteArray *out,
					  GByteArray *reply)
{
	stream->protocol = sniff(in->data, in->len);
	stream->has_heard_client = true;
	if (stream->protocol == PROTOCOL_OLD_HTTP ||
	    (stream->protocol == PROTOCOL_OTHER &&
	     (stream->is_to_proxy || stream->port == HTTP_PORT)))
		return go_on_unread(stream, "it is no HTTP request", reply);
	/* The client may be waiting for an answer to these, unless it is one of TLS. */
	if (stream->protocol == PROTOCOL_UNDECIDED && !stream->is_to_proxy &&
	    !swaps_concern(stream->credentials, NULL, stream->port)) {
		g_byte_array_append(out, in->data + stream->passed,
				    (guint)(in->len - stream->passed));
		stream->passed = in->len;
	}
	return STREAM_GOES_ON;
}

static bool waits(const struct stream *stream)
{
	return !stream->request.is_in_body && !stream->has_lost_track &&
	       (stream->is_switching || stream->unanswered.length >= MOST_UNANSWERED);
}

enum stream_state stream_from_client(struct stream *stream, GByteArray *in, GByteArray *out,
				     GByteArray *reply)
{
	enum stream_state state = STREAM_GOES_ON;

	for (bool has_moved = true; has_moved && in->len && state == STREAM_GOES_ON;) {
		enum protocol protocol = stream->protocol;
		guint length = in->len;

		if (protocol == PROTOCOL_UNDECIDED)
			state = read_first_bytes(stream, in, out, reply);
		else if (protocol == PROTOCOL_TLS)
			state = read_hello(stream, in, reply);
		else if (protocol == PROTOCOL_HTTP)
			state = waits(stream) ? STREAM_WAITS : read_request(stream, in, out, reply);
		else
			pass(stream, in, in->len, out);
		has_moved = protocol != stream->protocol || length != in->len;
	}
	return state;
}

enum stream_state stream_end_client(struct stream *stream, GByteArray *in, GByteArray *out,
				    GByteArray *reply)
{
	if (in->len > stream->passed &&
	    (stream->is_decrypted ||
	     go_on_unread(stream, "it ends in the middle of a request", reply) == STREAM_REFUSED))
		return STREAM_REFUSED;
	pass(stream, in, in->len, out);
	return STREAM_GOES_ON;
}

static void begin_tunnel(struct stream *stream)
{
	g_free(stream->tunnel);
	stream->tunnel = g_strdup(stream->allowed.name);
	stream->port = stream->allowed.port;
	stream->is_to_proxy = stream->has_heard_client = false;
	stream->protocol = PROTOCOL_UNDECIDED;
	g_hash_table_remove_all(stream->echoes);
}

static void note_answer(struct stream *stream, enum expectation expectation)
{
	int status = stream->response.parser.status_code;

	if (status < 200 && status != 101)
		return;
	g_queue_pop_head(&stream->unanswered);
	if (expectation < EXPECTS_UPGRADE)
		return;
	stream->is_switching = false;
	if (expectation == EXPECTS_TUNNEL && status / 100 == 2)
		begin_tunnel(stream);
	else if (expectation == EXPECTS_UPGRADE && status == 101)
		stream->protocol = PROTOCOL_OTHER;
	if (stream->protocol != PROTOCOL_HTTP)
		stream->response.is_in_body = false;
}

/* Returns how many of these bytes may pass now. */
static size_t read_response(struct stream *stream, const char *bytes, size_t size)
{
	struct http_reader *response = &stream->response;
	enum expectation expectation = GPOINTER_TO_INT(g_queue_peek_head(&stream->unanswered));
	bool is_body = response->is_in_body;

	response->has_no_body = expectation == EXPECTS_HEAD_ONLY;

	ssize_t length = is_body       ? http_read_body(response, bytes, size)
			 : expectation ? http_read_head(response, HTTP_RESPONSE, bytes, size)
				       : -1;

	if (length > 0 && !is_body)
		note_answer(stream, expectation);
	if (length >= 0)
		return (size_t)length;
	/* The client may make sense of it. All that it sends is still read as requests. */
	stream->has_lost_track = true;
	g_queue_clear(&stream->unanswered);
	return size;
}

static void deliver(struct stream *stream, GByteArray *in, size_t size, GByteArray *out,
		    bool more_follows)
{
	guint start = out->len;

	g_byte_array_append(out, stream->held->data, stream->held->len);
	g_byte_array_append(out, in->data, (guint)size);
	g_byte_array_remove_range(in, 0, (guint)size);
	g_byte_array_set_size(stream->held, 0);

	size_t begun = out->len > start ? swaps_hide_echoes(stream->echoes, out->data + start,
							    out->len - start)
					: 0;

	if (begun && more_follows) {
		g_byte_array_append(stream->held, out->data + out->len - begun, (guint)begun);
		g_byte_array_set_size(out, out->len - (guint)begun);
	}
}

void stream_from_server(struct stream *stream, GByteArray *in, GByteArray *out)
{
	size_t done = 0;

	for (size_t length = 1; length && done < in->len; done += length) {
		/* Servers of TLS and HTTP never speak first. */
		if (stream->protocol == PROTOCOL_UNDECIDED && !stream->is_to_proxy &&
		    !stream->has_heard_client)
			stream->protocol = PROTOCOL_OTHER;
		length = stream->protocol == PROTOCOL_HTTP && !stream->has_lost_track
				 ? read_response(stream, (const char *)in->data + done,
						 in->len - done)
				 : in->len - done;
	}
	deliver(stream, in, done, out,
		stream->protocol == PROTOCOL_HTTP && stream->response.is_in_body &&
			!stream->has_lost_track);
}

void stream_end_server(struct stream *stream, GByteArray *in, GByteArray *out)
{
	deliver(stream, in, in->len, out, false);
}
