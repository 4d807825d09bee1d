/* One connection: each line that starts with < is the server's, and any other the client's. */
#include "tracer/relay/stream.h"
#include "tests/fuzz/fuzz.h"

#define ELSEWHERE "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n"
#define REAL "\x01real-token\x01"

static bool allow_only_a(const struct request_message *request, void *unused)
{
	REQUIRE(request->kind >= REQUEST_UNREADABLE || (request->name && request->port));
	return request->kind < REQUEST_UNREADABLE && streq(request->name, "a.test");
}

static bool holds(const GByteArray *bytes, const char *text)
{
	return bytes->len && memmem(bytes->data, bytes->len, text, strlen(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct credential ours = { "A", NULL, REAL, REAL, "placeholder1", "a.test", HTTP_PORT };
	struct credential others = { "B",      NULL,	 "\2b\2", "\2b\2", "placeholder2",
				     "b.test", HTTP_PORT };
	struct flow_message flow = { 1, size && (*data & 1) ? PEER_PROXY : PEER_ORDINARY,
				     .port = HTTP_PORT, .name = "a.test", .name_is_allowed = true };
	g_autoptr(GPtrArray) credentials = g_ptr_array_new();
	g_autoptr(GByteArray) up = g_byte_array_new(), down = g_byte_array_new();
	g_autoptr(GByteArray) to_server = g_byte_array_new(), to_client = g_byte_array_new();
	enum stream_state state = STREAM_GOES_ON;

	g_ptr_array_add(credentials, &ours);
	g_ptr_array_add(credentials, &others);

	struct stream *stream = stream_new(&flow, credentials, allow_only_a, NULL);

	for (size_t at = 1, length; at < size && state <= STREAM_WAITS; at += length) {
		const uint8_t *end = memchr(data + at, '\n', size - at);
		bool is_servers = data[at] == '<';

		length = end ? (size_t)(end + 1 - data) - at : size - at;
		g_byte_array_append(is_servers ? down : up, data + at + is_servers,
				    (guint)length - is_servers);
		if (down->len && is_servers)
			stream_from_server(stream, down, to_client);
		if (up->len)
			state = stream_from_client(stream, up, to_server, to_client);
	}
	REQUIRE(!holds(to_server, others.real) || memchr(data, '\2', size));
	/* A request for another host can be in a body, but cannot be the first. */
	REQUIRE(to_server->len < strlen(ELSEWHERE) ||
		memcmp(to_server->data, ELSEWHERE, strlen(ELSEWHERE)) != 0);
	stream_free(stream);
	return 0;
}
