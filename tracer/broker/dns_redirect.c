/* Steering the command's name lookups to the relay, without its noticing. */
#include <fcntl.h>

#include "tracer/broker/broker.h"
#include "tracer/broker/message.h"
#include "tracer/decode/msghdr.h"
#include "tracer/net/dns_listeners.h"
#include "tracer/tracee/memory.h"

enum {
	LARGEST_UDP = 1 << 16,
};

static void redirect_query(struct job *job)
{
	const struct call *call = job->call;
	struct dns_listeners *dns = job->broker->dns;

	job->send_to = call->net.to;

	int r = dns_redirect(dns, job->socket_type, &job->send_to);

	if (r == 0 && !job_may_act(job))
		return;
	r = r ?: dns_admit(dns, job->socket, job->socket_type, &call->caller);
	if (r < 0) {
		/* Unconfined, the query may as well go its own way. */
		if (job->broker->landlock)
			job_return(job, r);
		return;
	}
	call->caller.process->used_relay = true;
	/*
	 * The listener is local, so a connect waits only if its backlog is full. A send to it on a
	 * stream is TCP Fast Open, which resolvers can do without.
	 */
	if (call->action == ACT_CONNECT)
		job_connect(job);
	else if (job->socket_type == SOCK_STREAM)
		job_return(job, -EOPNOTSUPP);
	else
		message_send(job);
}

void broker_dns_query(struct job *job)
{
	const struct net_call *net = &job->call->net;

	if (net->is_lookup_daemon)
		job_return(job, -ENOENT);
	else if (net->is_lookup && (net->type == SOCK_DGRAM || net->type == SOCK_STREAM))
		redirect_query(job);
}

static int write_source(const struct job *job, const struct payload *payload,
			const struct endpoint *source)
{
	const struct call *call = job->call;
	uint64_t length_at =
		msghdr_is_given(call) ? msghdr_field_address(call, 0, NAME_LENGTH) : call->args[5];

	return payload->fields[NAME]
		       ? job_write_address(job, payload->fields[NAME], length_at, source)
		       : 0;
}

static void receive(struct job *job, int flags)
{
	const struct call *call = job->call;
	AUTO_PAYLOAD struct payload payload = { 0 };
	g_autofree char *data = g_malloc(LARGEST_UDP);
	struct endpoint source = { 0 };
	int r = msghdr_read_payload(call, 0, &payload);
	struct iovec buffer = { data, MIN(payload.size, LARGEST_UDP) };
	struct msghdr header = { &source.raw, sizeof(source.raw), &buffer, 1 };
	int size = r ?: or_errno(recvmsg(job->socket, &header, flags));

	if (size < 0 || !caller_is_waiting(&call->caller)) {
		job_return(job, size);
		return;
	}
	source.length = header.msg_namelen;
	endpoint_parse(&source);
	dns_restore_source(job->broker->dns, &source);
	r = payload_copy(call, &payload, 0, data, MIN((size_t)size, buffer.iov_len), true)
		    ?: write_source(job, &payload, &source);
	if (r == 0 && msghdr_is_given(call))
		r = tracee_write(call->caller.tid, msghdr_field_address(call, 0, CONTROL_LENGTH),
				 &(uint64_t){ 0 }, call->caller.word_size)
			    ?: tracee_write(call->caller.tid,
					    msghdr_field_address(call, 0, MESSAGE_FLAGS),
					    &header.msg_flags, sizeof(header.msg_flags));
	job_return(job, r ?: size);
}

static void receive_blocking(struct job *job)
{
	receive(job, (int)job->call->flags);
}

/* Resolvers drop a reply that does not come from the server that they asked, so we say it did. */
void broker_dns_reply(struct job *job)
{
	const struct call *call = job->call;

	if (!call->caller.process->used_relay || (call->flags & MSG_ERRQUEUE) ||
	    job_take_socket(job) < 0 || !dns_has_admitted(job->broker->dns, job->socket))
		return;
	receive(job, (int)call->flags | MSG_DONTWAIT);
	if (job->answer.value == -EAGAIN && !(call->flags & MSG_DONTWAIT) &&
	    !(fcntl(job->socket, F_GETFL) & O_NONBLOCK))
		job_block(job, receive_blocking);
}
