#include "tracer/transport/wire.h"

#include <sys/socket.h>

enum {
	LARGEST_MESSAGE = 16 << 20, /* an argv may take 6 MiB */
	READ_SIZE = 1 << 16,
	MOST_FDS = 253, /* that the kernel passes at once */
};

struct header {
	uint32_t size; /* of the whole message; a multiple of 8, so that the next one is aligned */
	uint32_t type;
};

union fd_buffer {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MOST_FDS * sizeof(int))];
};

/* Sets @field to the address in @message of each field in one of a layout's lists. */
#define FOR_EACH_FIELD(type, field, message, offsets)                                              \
	for (const uint16_t *offset = (offsets); *offset; offset++)                                \
		for (type *field = (type *)((char *)(message) + *offset - 1); field; field = NULL)

struct wire_batch wire_batch_new(void)
{
	return (struct wire_batch){ g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(int)) };
}

void wire_batch_clear(struct wire_batch *batch)
{
	g_clear_pointer(&batch->bytes, g_byte_array_unref);
	g_clear_pointer(&batch->fds, g_array_unref);
}

static size_t encoded_size(const struct message_layout *layout, const void *message)
{
	size_t size = sizeof(struct header) + layout->size;

	FOR_EACH_FIELD(char *, string, message, layout->strings)
		size += *string ? strlen(*string) + 1 : 0;
	FOR_EACH_FIELD(char **, list, message, layout->list)
		for (char **word = *list; *word; word++)
			size += strlen(*word) + 1;
	return (size + 7) & ~(size_t)7;
}

/* In the copy, a pointer is replaced by the number of strings that follow for it. */
void wire_encode(struct wire_batch *batch, enum message_type type, const void *message)
{
	const struct message_layout *layout = &message_layouts[type];
	struct header header = { (uint32_t)encoded_size(layout, message), type };
	guint start = batch->bytes->len;
	char *end = (char *)g_byte_array_set_size(batch->bytes, start + header.size)->data + start +
		    header.size;
	char *copy = mempcpy(end - header.size, &header, sizeof(header));
	char *at = mempcpy(copy, message, layout->size);

	FOR_EACH_FIELD(char *, string, copy, layout->strings) {
		at = *string ? stpcpy(at, *string) + 1 : at;
		*string = GSIZE_TO_POINTER(*string != NULL);
	}
	FOR_EACH_FIELD(char **, list, copy, layout->list) {
		size_t count = 0;

		for (; (*list)[count]; count++)
			at = stpcpy(at, (*list)[count]) + 1;
		*list = GSIZE_TO_POINTER(count);
	}
	memset(at, 0, (size_t)(end - at));
	FOR_EACH_FIELD(int, fd, copy, layout->fds)
		if (*fd >= 0)
			g_array_append_val(batch->fds, *fd);
}

/* Sends up to @size bytes, with @count descriptors on the first. */
static int send_part(int socket, const void *bytes, size_t size, const int *fds, size_t count)
{
	union fd_buffer control = { { CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr header = { .msg_iov = &(struct iovec){ (void *)bytes, size },
				 .msg_iovlen = 1 };

	if (count) {
		memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
		header.msg_control = &control;
		header.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	return or_errno(TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)));
}

/* Descriptors go ahead of their messages. If one call cannot take all, they go on single bytes. */
int wire_send_batch(int socket, const struct wire_batch *batch)
{
	size_t passed = 0;

	for (size_t sent = 0; sent < batch->bytes->len;) {
		size_t left = batch->fds->len - passed, count = MIN(left, MOST_FDS);
		int r = send_part(socket, batch->bytes->data + sent,
				  count < left ? 1 : batch->bytes->len - sent,
				  count ? &g_array_index(batch->fds, int, passed) : NULL, count);

		/* The kernel limits a user's descriptors in flight. The reader will take some. */
		if (r == -ETOOMANYREFS) {
			g_usleep(1000);
			continue;
		}
		if (r < 0)
			return r;
		sent += (size_t)r;
		passed += count;
	}
	return 0;
}

int wire_send(int socket, enum message_type type, const void *message)
{
	AUTO_BATCH struct wire_batch batch = wire_batch_new();

	wire_encode(&batch, type, message);
	return wire_send_batch(socket, &batch);
}

int wire_batch_to_file(const struct wire_batch *batch)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(batch->bytes->data, batch->bytes->len);

	return file_in_memory(bytes);
}

struct wire_reader wire_reader_of_file(int fd)
{
	struct wire_reader reader = wire_reader_new(-1);
	GBytes *bytes = fd < 0 ? NULL : file_read(fd, G_MAXINT);

	if (bytes) {
		g_byte_array_unref(reader.bytes);
		reader.bytes = g_bytes_unref_to_array(bytes);
	}
	return reader;
}

GPtrArray *wire_read_credentials(int fd)
{
	static struct wire_reader reader;
	GPtrArray *credentials = g_ptr_array_new();

	reader = wire_reader_of_file(fd);
	for (void *credential; (credential = wire_expect(&reader, MESSAGE_CREDENTIAL));)
		g_ptr_array_add(credentials, credential);
	return credentials;
}

struct wire_reader wire_reader_new(int socket)
{
	return (struct wire_reader){ socket, g_byte_array_new(), 0,
				     g_array_new(FALSE, FALSE, sizeof(int)), g_ptr_array_new() };
}

struct wire_reader wire_reader_of(struct wire_batch *batch)
{
	struct wire_reader reader = { -1, g_byte_array_ref(batch->bytes), 0,
				      g_array_copy(batch->fds), g_ptr_array_new() };

	g_array_set_size(batch->fds, 0);
	return reader;
}

void wire_reader_clear(struct wire_reader *reader)
{
	for (guint i = 0; i < reader->fds->len; i++)
		close(g_array_index(reader->fds, int, i));
	g_array_unref(reader->fds);
	g_byte_array_unref(reader->bytes);
	g_ptr_array_unref(reader->list);
}

static bool receive_more(struct wire_reader *reader)
{
	if (reader->socket < 0)
		return false;

	guint kept = g_byte_array_remove_range(reader->bytes, 0, (guint)reader->at)->len;
	union fd_buffer control;
	struct iovec room = { g_byte_array_set_size(reader->bytes, kept + READ_SIZE)->data + kept,
			      READ_SIZE };
	struct msghdr header = { NULL, 0, &room, 1, &control, sizeof(control) };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(reader->socket, &header, MSG_CMSG_CLOEXEC));

	reader->at = 0;
	g_byte_array_set_size(reader->bytes, kept + (guint)MAX(size, 0));
	if (size > 0 && header.msg_controllen)
		g_array_append_vals(reader->fds, CMSG_DATA(&control.header),
				    (guint)((control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int)));
	return size > 0;
}

static bool await_bytes(struct wire_reader *reader, size_t size)
{
	while (reader->bytes->len - reader->at < size)
		if (!receive_more(reader))
			return false;
	return true;
}

/* The string at *@at, which moves past it; or NULL if it does not end before @end. */
static char *take_string(char **at, const char *end)
{
	char *start = *at, *nul = memchr(start, '\0', (size_t)(end - start));

	*at = nul ? nul + 1 : start;
	return nul ? start : NULL;
}

static bool decode(struct wire_reader *reader, const struct message_layout *layout, char *message,
		   const char *end)
{
	char *at = message + layout->size;

	FOR_EACH_FIELD(char *, string, message, layout->strings) {
		if (!*string)
			continue;
		*string = take_string(&at, end);
		if (!*string)
			return false;
	}
	FOR_EACH_FIELD(char **, list, message, layout->list) {
		g_ptr_array_set_size(reader->list, 0);
		while (reader->list->len < GPOINTER_TO_SIZE(*list)) {
			char *word = take_string(&at, end);

			if (!word)
				return false;
			g_ptr_array_add(reader->list, word);
		}
		g_ptr_array_add(reader->list, NULL);
		*list = (char **)reader->list->pdata;
	}
	FOR_EACH_FIELD(int, fd, message, layout->fds) {
		*fd = *fd >= 0 && reader->fds->len ? g_array_index(reader->fds, int, 0) : -1;
		if (*fd >= 0)
			g_array_remove_index(reader->fds, 0);
	}
	return true;
}

void *wire_read(struct wire_reader *reader, enum message_type *ret_type)
{
	struct header header;

	if (!await_bytes(reader, sizeof(header)))
		return NULL;
	memcpy(&header, reader->bytes->data + reader->at, sizeof(header));
	if (header.type >= MESSAGE_TYPE_COUNT || header.size % 8 || header.size > LARGEST_MESSAGE ||
	    header.size < sizeof(header) + message_layouts[header.type].size ||
	    !await_bytes(reader, header.size))
		return NULL;

	char *start = (char *)reader->bytes->data + reader->at;

	reader->at += header.size;
	*ret_type = header.type;
	return decode(reader, &message_layouts[header.type], start + sizeof(header),
		      start + header.size)
		       ? start + sizeof(header)
		       : NULL;
}

void *wire_expect(struct wire_reader *reader, enum message_type type)
{
	enum message_type got = type;
	void *message = wire_read(reader, &got);

	if (message && got != type)
		wire_close_fds(got, message);
	return got == type ? message : NULL;
}

void wire_close_fds(enum message_type type, void *message)
{
	FOR_EACH_FIELD(int, fd, message, message_layouts[type].fds)
		close_fd(fd);
}
