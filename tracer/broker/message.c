#include "tracer/broker/message.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>

#include "tracer/tracee/memory.h"

enum {
	LARGEST_DATAGRAM = 8 << 20,
	STREAM_CHUNK = 1 << 18,
	LARGEST_CONTROL = 1 << 17,
	LARGEST_UDP = 1 << 16,
	MOST_PASSED_FDS = 253,
};

/* The fields of struct msghdr, each one word wide; struct mmsghdr adds the last. */
enum field {
	NAME,
	NAME_LENGTH,
	VECTOR,
	VECTOR_LENGTH,
	CONTROL,
	CONTROL_LENGTH,
	MESSAGE_FLAGS,
	BYTES_SENT,
	FIELD_COUNT,
};

struct message {
	uint64_t fields[FIELD_COUNT];
	uint64_t (*pieces)[2]; /* address and length */
	size_t size;
	GByteArray *control;
	GArray *fds; /* our copies of those that it passes */
};

static void message_clear(struct message *message)
{
	for (guint i = 0; message->fds && i < message->fds->len; i++)
		close(g_array_index(message->fds, int, i));
	g_clear_pointer(&message->fds, g_array_unref);
	g_clear_pointer(&message->control, g_byte_array_unref);
	g_clear_pointer(&message->pieces, g_free);
}

#define AUTO_MESSAGE __attribute__((cleanup(message_clear)))

static uint64_t field_address(const struct request *req, unsigned index, enum field field)
{
	return req->args[1] + ((uint64_t)index * FIELD_COUNT + field) * req->word_size;
}

static bool has_header(const struct request *req)
{
	return req->spec->form != FORM_PLAIN;
}

static int read_header(const struct request *req, unsigned index, uint64_t fields[FIELD_COUNT])
{
	if (has_header(req))
		return tracee_read_words(req, field_address(req, index, NAME), fields, BYTES_SENT);
	fields[NAME] = req->args[4];
	fields[NAME_LENGTH] = req->args[5];
	fields[VECTOR_LENGTH] = 1;
	return 0;
}

int message_read_address(const struct request *req, uint64_t address, uint64_t length,
			 struct endpoint *ret)
{
	*ret = (struct endpoint){ .length = (socklen_t)length };
	if (ret->length > sizeof(ret->raw)) {
		ret->length = 0;
		return -EINVAL;
	}

	int r = ret->length ? tracee_read(req->tid, address, &ret->raw, ret->length) : 0;

	endpoint_parse(ret);
	return r;
}

unsigned message_count(const struct request *req)
{
	return req->spec->form == FORM_MESSAGES ? MIN((unsigned)req->args[2], IOV_MAX) : 1;
}

int message_read_destination(const struct request *req, unsigned index, struct endpoint *ret)
{
	uint64_t fields[FIELD_COUNT] = { 0 };
	int r = index < message_count(req) ? read_header(req, index, fields) : 0;
	int length = fields[NAME] ? (int)fields[NAME_LENGTH] : 0;

	if (has_header(req))
		length = MIN(length, (int)sizeof(ret->raw));
	return r ?: message_read_address(req, fields[NAME], (unsigned)length, ret);
}

static int read_pieces(const struct request *req, unsigned index, struct message *message)
{
	int r = read_header(req, index, message->fields);
	size_t count = message->fields[VECTOR_LENGTH];

	if (r < 0 || count > IOV_MAX)
		return r ?: -EMSGSIZE;
	message->pieces = g_malloc0_n(count + 1, sizeof(*message->pieces));
	message->pieces[0][0] = req->args[1];
	message->pieces[0][1] = has_header(req) ? 0 : MIN(req->args[2], INT_MAX);
	if (has_header(req) && count)
		r = tracee_read_words(req, message->fields[VECTOR], *message->pieces, 2 * count);
	for (size_t i = 0; r == 0 && i < count; i++) {
		if (message->pieces[i][1] > SSIZE_MAX)
			return -EINVAL;
		message->size = MIN(message->size + message->pieces[i][1], INT_MAX);
	}
	return r;
}

/* Copies @size bytes between @buffer and the message's data from @offset on. */
static int copy_data(const struct request *req, const struct message *message, size_t offset,
		     char *buffer, size_t size, bool to_caller)
{
	for (size_t i = 0; size; i++) {
		uint64_t address = message->pieces[i][0], length = message->pieces[i][1];
		size_t skipped = MIN(offset, length), taken = MIN(size, length - skipped);
		int r = 0;

		if (taken)
			r = to_caller ? tracee_write(req->tid, address + skipped, buffer, taken)
				      : tracee_read(req->tid, address + skipped, buffer, taken);
		if (r < 0)
			return r;
		offset -= skipped;
		buffer += taken;
		size -= taken;
	}
	return 0;
}

/* Passed descriptors must become ours, and the kernel accepts only the sender's own pid. */
static int adopt_control(const struct request *req, struct message *message, int type, char *data,
			 size_t size)
{
	if (type == SCM_CREDENTIALS && size >= sizeof(pid_t) &&
	    !memcmp(data, &req->pid, sizeof(pid_t)))
		memcpy(data, &(pid_t){ getpid() }, sizeof(pid_t));
	for (size_t at = 0; type == SCM_RIGHTS && at + sizeof(int) <= size; at += sizeof(int)) {
		int fd;

		memcpy(&fd, data + at, sizeof(fd));
		fd = message->fds->len < MOST_PASSED_FDS ? tracee_get_fd(req, fd) : -EINVAL;
		if (fd < 0)
			return fd;
		g_array_append_val(message->fds, fd);
		memcpy(data + at, &fd, sizeof(fd));
	}
	return 0;
}

/* Rebuilt header by header, so that the kernel finds no descriptor that we did not. */
static int read_control(const struct request *req, struct message *message)
{
	static const uint8_t padding[sizeof(long)];
	size_t size = message->fields[CONTROL_LENGTH], word = req->word_size;
	size_t header_size = word + 2 * sizeof(int);

	if (!size || size > LARGEST_CONTROL)
		return size ? -ENOBUFS : 0;

	g_autofree char *given = g_malloc(size);
	int r = tracee_read(req->tid, message->fields[CONTROL], given, size);

	message->control = g_byte_array_new();
	message->fds = g_array_new(FALSE, FALSE, sizeof(int));
	for (size_t at = 0, length = 0; r == 0 && at + header_size <= size;
	     at += (length + word - 1) / word * word) {
		struct cmsghdr header = { 0 };
		char *data = given + at + header_size;

		memcpy(&length, given + at, word);
		memcpy(&header.cmsg_level, given + at + word, sizeof(int));
		memcpy(&header.cmsg_type, given + at + word + sizeof(int), sizeof(int));
		if (length < header_size || length > size - at)
			return -EINVAL;

		size_t data_size = length - header_size;

		header.cmsg_len = CMSG_LEN(data_size);
		if (header.cmsg_level == SOL_SOCKET)
			r = adopt_control(req, message, header.cmsg_type, data, data_size);
		g_byte_array_append(message->control, (uint8_t *)&header, sizeof(header));
		g_byte_array_append(message->control, (uint8_t *)data, (guint)data_size);
		g_byte_array_append(message->control, padding, CMSG_ALIGN(data_size) - data_size);
	}
	return r;
}

/* Sends the part of the message from net->sent_bytes on. Returns how much went, or -errno. */
static ssize_t send_part(struct request *req, struct message *message, int flags)
{
	struct net_call *net = &req->net;
	bool first = !net->sent_bytes;
	size_t size = message->size - MIN(net->sent_bytes, message->size);

	if (net->type == SOCK_STREAM)
		size = MIN(size, STREAM_CHUNK);
	if (size > LARGEST_DATAGRAM)
		return -EMSGSIZE;

	g_autofree char *data = g_malloc(size);
	int r = copy_data(req, message, net->sent_bytes, data, size, false);

	if (r < 0 || !request_is_pending(req))
		return r ?: -ESRCH;

	struct msghdr header = {
		.msg_name = first && net->send_to.length ? &net->send_to.raw : NULL,
		.msg_namelen = first ? net->send_to.length : 0,
		.msg_iov = &(struct iovec){ data, size },
		.msg_iovlen = 1,
		.msg_control = first && message->control ? message->control->data : NULL,
		.msg_controllen = first && message->control ? message->control->len : 0,
	};

	/* Zero-copy would go on reading our buffer after we have freed it. */
	flags &= ~(MSG_ZEROCOPY | (first ? 0 : MSG_FASTOPEN));
	return or_errno(sendmsg(net->socket, &header, flags | MSG_NOSIGNAL));
}

/* Returns 0 once the whole message has gone, or -errno with net->sent_bytes saying how much did. */
static int send_message(struct request *req, int flags)
{
	AUTO_MESSAGE struct message message = { 0 };
	struct net_call *net = &req->net;
	int r = read_pieces(req, net->sent_messages, &message) ?: read_control(req, &message);

	if (r < 0)
		return r;
	do {
		ssize_t sent = send_part(req, &message, flags);

		if (sent < 0)
			return (int)sent;
		net->sent_bytes += (size_t)sent;
	} while (net->type == SOCK_STREAM && net->sent_bytes < message.size);
	return 0;
}

static void count_message(struct request *req)
{
	struct net_call *net = &req->net;
	uint32_t bytes = (uint32_t)net->sent_bytes;

	tracee_write(req->tid, field_address(req, net->sent_messages++, BYTES_SENT), &bytes,
		     sizeof(bytes));
	net->sent_bytes = 0;
}

static int send_messages(struct request *req, int flags)
{
	struct net_call *net = &req->net;
	struct endpoint next;

	if (req->spec->form != FORM_MESSAGES)
		return send_message(req, flags);
	while (net->sent_messages < message_count(req)) {
		if (net->sent_messages &&
		    (message_read_destination(req, net->sent_messages, &next) < 0 ||
		     !endpoint_equal(&next, &net->to)))
			break;

		int r = send_message(req, flags);

		if (r < 0)
			return r;
		count_message(req);
	}
	return 0;
}

static void conclude_send(struct request *req, int r)
{
	struct net_call *net = &req->net;

	if (req->spec->form == FORM_MESSAGES && net->sent_bytes)
		count_message(req);

	size_t done = req->spec->form == FORM_MESSAGES ? net->sent_messages : net->sent_bytes;

	if (r == -EPIPE && !done && net->type == SOCK_STREAM && !(req->flags & MSG_NOSIGNAL))
		tgkill(req->pid, req->tid, SIGPIPE);
	request_return(req, done ? (int64_t)done : r);
}

static void send_blocking(struct request *req)
{
	conclude_send(req, send_messages(req, (int)req->flags));
}

void message_send(struct request *req, const struct endpoint *to)
{
	req->net.send_to = *to;

	int r = req->flags & MSG_FASTOPEN ? -EAGAIN
					  : send_messages(req, (int)req->flags | MSG_DONTWAIT);
	bool may_wait = !(req->flags & MSG_DONTWAIT) && r == -EAGAIN &&
			!(fcntl(req->net.socket, F_GETFL) & O_NONBLOCK);

	if (may_wait || (req->flags & MSG_FASTOPEN))
		request_defer(req, send_blocking);
	else
		conclude_send(req, r);
}

static int write_source(const struct request *req, const struct message *message,
			const struct endpoint *source)
{
	uint64_t length_at = has_header(req) ? field_address(req, 0, NAME_LENGTH) : req->args[5];
	socklen_t room;

	if (!message->fields[NAME])
		return 0;

	int r = tracee_read(req->tid, length_at, &room, sizeof(room));

	if (r == 0)
		r = tracee_write(req->tid, message->fields[NAME], &source->raw,
				 MIN(room, source->length));
	return r ?: tracee_write(req->tid, length_at, &source->length, sizeof(source->length));
}

void message_receive(struct request *req, int flags,
		     void (*disguise)(struct request *req, struct endpoint *source))
{
	AUTO_MESSAGE struct message message = { 0 };
	g_autofree char *data = g_malloc(LARGEST_UDP);
	struct endpoint source = { 0 };
	int r = read_pieces(req, 0, &message);
	struct iovec buffer = { data, MIN(message.size, LARGEST_UDP) };
	struct msghdr header = { &source.raw, sizeof(source.raw), &buffer, 1 };
	int size = r ?: or_errno(recvmsg(req->net.socket, &header, flags));

	if (size < 0 || !request_is_pending(req)) {
		request_return(req, size);
		return;
	}
	source.length = header.msg_namelen;
	endpoint_parse(&source);
	disguise(req, &source);
	r = copy_data(req, &message, 0, data, MIN((size_t)size, buffer.iov_len), true)
		    ?: write_source(req, &message, &source);
	if (r == 0 && has_header(req))
		r = tracee_write(req->tid, field_address(req, 0, CONTROL_LENGTH), &(uint64_t){ 0 },
				 req->word_size)
			    ?: tracee_write(req->tid, field_address(req, 0, MESSAGE_FLAGS),
					    &header.msg_flags, sizeof(header.msg_flags));
	request_return(req, r ?: size);
}
