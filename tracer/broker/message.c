#include "tracer/broker/message.h"

#include <fcntl.h>
#include <signal.h>

#include "tracer/broker/cmsg.h"
#include "tracer/decode/msghdr.h"
#include "tracer/tracee/memory.h"

enum {
	LARGEST_DATAGRAM = 8 << 20,
	STREAM_CHUNK = 1 << 18,
	LARGEST_CONTROL = 1 << 17,
	SEND_NOTHING = 0x10, /* the kernel's MSG_PROBE: it checks all, and returns the length */
};

static int get_callers_fd(int number, const void *caller)
{
	return tracee_get_fd(caller, number);
}

static int read_control(const struct caller *caller, const struct payload *payload,
			struct cmsg_data *ret)
{
	size_t size = payload->fields[CONTROL_LENGTH];

	if (!size || size > LARGEST_CONTROL)
		return size ? -ENOBUFS : 0;

	g_autofree char *given = g_malloc(size);
	struct cmsg_source source = { given,	   size,	   caller->word_size,
				      caller->pid, get_callers_fd, caller };

	return tracee_read(caller->tid, payload->fields[CONTROL], given, size)
		       ?: cmsg_translate(&source, ret);
}

/* Sends the part of the message from job->sent_bytes on. Returns how much went, or -errno. */
static ssize_t send_part(struct job *job, const struct payload *payload,
			 const struct cmsg_data *control, int flags)
{
	const struct call *call = job->call;
	bool first = !job->sent_bytes;
	size_t size = payload->size - MIN(job->sent_bytes, payload->size);

	if (job->socket_type == SOCK_STREAM)
		size = MIN(size, STREAM_CHUNK);
	if (size > LARGEST_DATAGRAM)
		return -EMSGSIZE;

	g_autofree char *data = g_malloc(size);
	int r = payload_copy(call, payload, job->sent_bytes, data, size, false);

	if (r < 0 || !caller_is_waiting(&call->caller))
		return r ?: -ESRCH;

	struct msghdr header = {
		.msg_name = first && job->send_to.length ? &job->send_to.raw : NULL,
		.msg_namelen = first ? job->send_to.length : 0,
		.msg_iov = &(struct iovec){ data, size },
		.msg_iovlen = 1,
		.msg_control = first && control->bytes ? control->bytes->data : NULL,
		.msg_controllen = first && control->bytes ? control->bytes->len : 0,
	};

	/* Zero-copy would go on reading our buffer after we have freed it. */
	flags &= ~(MSG_ZEROCOPY | (first ? 0 : MSG_FASTOPEN));
	if (job->verdict->is_dropped)
		flags |= SEND_NOTHING;
	return or_errno(sendmsg(job->socket, &header, flags | MSG_NOSIGNAL));
}

/* Returns 0 once the whole message has gone, or -errno with job->sent_bytes saying how much did. */
static int send_message(struct job *job, int flags)
{
	const struct call *call = job->call;
	AUTO_PAYLOAD struct payload payload = { 0 };
	AUTO_CMSG struct cmsg_data control = { 0 };
	int r = msghdr_read_payload(call, job->sent_messages, &payload)
			?: read_control(&call->caller, &payload, &control);

	if (r < 0)
		return r;
	do {
		ssize_t sent = send_part(job, &payload, &control, flags);

		if (sent < 0)
			return (int)sent;
		job->sent_bytes += (size_t)sent;
	} while (job->socket_type == SOCK_STREAM && job->sent_bytes < payload.size);
	return 0;
}

static void count_message(struct job *job)
{
	const struct call *call = job->call;
	uint32_t bytes = (uint32_t)job->sent_bytes;

	tracee_write(call->caller.tid, msghdr_field_address(call, job->sent_messages++, BYTES_SENT),
		     &bytes, sizeof(bytes));
	job->sent_bytes = 0;
}

static int send_messages(struct job *job, int flags)
{
	const struct call *call = job->call;
	struct endpoint next;

	if (call->spec->form != FORM_MESSAGES)
		return send_message(job, flags);
	while (job->sent_messages < msghdr_count(call)) {
		if (job->sent_messages &&
		    (msghdr_read_destination(call, job->sent_messages, &next) < 0 ||
		     !endpoint_equal(&next, &call->net.to)))
			break;

		int r = send_message(job, flags);

		if (r < 0)
			return r;
		count_message(job);
	}
	return 0;
}

static void conclude_send(struct job *job, int r)
{
	const struct call *call = job->call;

	if (call->spec->form == FORM_MESSAGES && job->sent_bytes)
		count_message(job);

	size_t done = call->spec->form == FORM_MESSAGES ? job->sent_messages : job->sent_bytes;

	if (r == -EPIPE && !done && job->socket_type == SOCK_STREAM &&
	    !(call->flags & MSG_NOSIGNAL))
		tgkill(call->caller.pid, call->caller.tid, SIGPIPE);
	job_return(job, done ? (int64_t)done : r);
}

static void send_blocking(struct job *job)
{
	const struct call *call = job->call;

	conclude_send(job, send_messages(job, (int)call->flags));
}

void message_send(struct job *job)
{
	const struct call *call = job->call;
	int r = call->flags & MSG_FASTOPEN ? -EAGAIN
					   : send_messages(job, (int)call->flags | MSG_DONTWAIT);
	bool may_wait = !(call->flags & MSG_DONTWAIT) && r == -EAGAIN &&
			!(fcntl(job->socket, F_GETFL) & O_NONBLOCK);

	if (may_wait || (call->flags & MSG_FASTOPEN))
		job_block(job, send_blocking);
	else
		conclude_send(job, r);
}
