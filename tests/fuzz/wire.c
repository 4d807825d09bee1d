/*
 * Any bytes from a socket, as the monitor reads the relay's, give only messages that point into
 * themselves. And a message of any type arrives as it was sent.
 */
#include "tracer/transport/wire.h"

#include <fcntl.h>

#include "tests/fuzz/fuzz.h"

#define FIELD(type, message, offset) (*(type *)((char *)(message) + *(offset)-1))

static void check_string(const struct wire_reader *reader, const char *body_end, const char *string)
{
	REQUIRE(string >= body_end &&
		string + strlen(string) < (const char *)reader->bytes->data + reader->at);
}

/* One descriptor comes with the bytes. No other number that they hold may be taken for one. */
static void read_anything(const uint8_t *data, size_t size, int passed)
{
	AUTO_CLOSE int ours = -1;
	int pair[2], received = 0;

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
	ours = pair[0];

	struct wire_batch batch = wire_batch_new();
	AUTO_READER struct wire_reader reader = wire_reader_new(ours);
	enum message_type type;

	g_byte_array_append(batch.bytes, data, (guint)size);
	g_array_append_val(batch.fds, passed);
	REQUIRE(wire_send_batch(pair[1], &batch) == 0);
	wire_batch_clear(&batch);
	close(pair[1]);
	for (char *message; (message = wire_read(&reader, &type));) {
		REQUIRE(type < MESSAGE_TYPE_COUNT && (uintptr_t)message % 8 == 0);

		const struct message_layout *layout = &message_layouts[type];

		for (const uint16_t *at = layout->strings; *at; at++)
			if (FIELD(char *, message, at))
				check_string(&reader, message + layout->size,
					     FIELD(char *, message, at));
		for (const uint16_t *at = layout->list; *at; at++)
			for (char **word = FIELD(char **, message, at); *word; word++)
				check_string(&reader, message + layout->size, *word);
		for (const uint16_t *at = layout->fds; *at; at++) {
			int fd = FIELD(int, message, at);

			REQUIRE(fd == -1 ||
				(++received == 1 && fd != passed && (fcntl(fd, F_GETFL) & O_PATH)));
		}
		wire_close_fds(type, message);
	}
}

/* The first byte chooses the type. The lines are the strings, of which "-" stands for NULL. */
static void go_round(const uint8_t *data, size_t size, int passed)
{
	enum message_type type = data[0] % MESSAGE_TYPE_COUNT, got_type;
	const struct message_layout *layout = &message_layouts[type];
	g_autofree char *text = g_strndup((const char *)data + 1, size - 1);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	g_autofree char *sent = memcpy(g_malloc0(layout->size), data, MIN(size, layout->size));
	struct wire_batch batch = wire_batch_new();
	char **line = lines;

	for (const uint16_t *at = layout->strings; *at; at++, line += *line != NULL)
		FIELD(char *, sent, at) = streq(*line, "-") ? NULL : *line;
	for (const uint16_t *at = layout->list; *at; at++)
		FIELD(char **, sent, at) = line;
	for (const uint16_t *at = layout->fds; *at; at++)
		FIELD(int, sent, at) = data[*at % size] % 2 ? dup(passed) : -1;
	wire_encode(&batch, type, sent);

	AUTO_READER struct wire_reader reader = wire_reader_of(&batch);
	char *got = wire_read(&reader, &got_type);

	REQUIRE(got && got_type == type);
	for (const uint16_t *at = layout->strings; *at; at++) {
		REQUIRE(streq(FIELD(char *, got, at), FIELD(char *, sent, at)));
		FIELD(char *, got, at) = FIELD(char *, sent, at);
	}
	for (const uint16_t *at = layout->list; *at; at++) {
		REQUIRE(g_strv_equal(FIELD(const char **, got, at), (const char **)line));
		FIELD(char **, got, at) = line;
	}
	REQUIRE(!memcmp(got, sent, layout->size));
	wire_close_fds(type, got);
	REQUIRE(!wire_read(&reader, &got_type));
	wire_batch_clear(&batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int passed = open("/dev/null", O_PATH);
	int lowest_free = dup(passed);

	close(lowest_free);
	if (!size)
		return 0;
	read_anything(data, size, passed);
	go_round(data, size, passed);

	/* The socket pair took two numbers, and what was received the third. */
	for (int fd = lowest_free; fd < lowest_free + 4; fd++)
		REQUIRE(fcntl(fd, F_GETFL) < 0 || !(fcntl(fd, F_GETFL) & O_PATH));
	return 0;
}
