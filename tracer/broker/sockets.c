/* Connecting, sending and listening on our copy of the caller's socket. */
#include <fcntl.h>

#include "tracer/broker/broker.h"
#include "tracer/broker/message.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/tasks.h"

/* Arguments in registers cannot change. Those of a socketcall are in memory. */
void broker_socket(struct job *job)
{
	const struct call *call = job->call;
	int type = (int)call->args[1];

	if (call->indirect && call->spec->form != FORM_PAIR)
		job_return_fd(job,
			      or_errno(socket((int)call->args[0], type | SOCK_CLOEXEC,
					      (int)call->args[2])),
			      type & SOCK_CLOEXEC);
}

/*
 * A socketcall's arguments are in memory, so the option could become a source route once we have
 * looked. So we set it ourselves. But the larger options of the socket level are refused: they hold
 * a pointer, which would be read from our memory.
 */
void broker_socket_option(struct job *job)
{
	const struct call *call = job->call;
	int level = (int)call->args[1], option = (int)call->args[2];
	socklen_t size = (socklen_t)call->args[4];
	int32_t value[16];

	if (!call->indirect)
		return;

	int r = size > (level == SOL_SOCKET ? 2 * sizeof(*value) : sizeof(value))
			? -EINVAL
			: job_take_socket(job) ?: tracee_read(call->caller.tid, call->args[3], value, size);

	if (r < 0)
		job_return(job, r);
	if (r < 0 || !job_may_act(job))
		return;
	if (level == SOL_SOCKET && size == 2 * sizeof(*value) &&
	    (option == SO_RCVTIMEO || option == SO_SNDTIMEO))
		r = setsockopt(job->socket, level, option, &(struct timeval){ value[0], value[1] },
			       sizeof(struct timeval));
	else
		r = setsockopt(job->socket, level, option, value, size);
	job_return(job, or_errno(r));
}

/* Sets job->send_to. Returns false if it has answered instead. */
static bool prepare(struct job *job)
{
	const struct call *call = job->call;
	const struct endpoint *to = &call->net.to;
	int r = -MAX(call->predicted, 0);

	job->send_to =
		call->at.file < 0 ? *to : endpoint_make_unix(descriptor_link(call->at.file).path);
	/* Nobody listened a moment ago, but the rules allow whoever may listen now. */
	if (r == -ECONNREFUSED && to->kind == ENDPOINT_IP)
		r = 0;
	/* A corked socket would remember the address, and send there later. */
	if (job->verdict->is_dropped)
		endpoint_set(&job->send_to, &to->ip, DISCARD_PORT);
	/* Connected to our own end of the route, the socket learns as much and reaches nobody. */
	if (r == 0 && job->verdict->route_only)
		r = endpoint_find_source(to, &job->send_to);
	if (r < 0)
		job_return(job, r);
	return r == 0 && job_may_act(job);
}

void broker_connect(struct job *job)
{
	broker_relay(job);
	if (job->answer.kind != ANSWER_CONTINUE || !prepare(job))
		return;
	if (job->socket_type == SOCK_DGRAM || (fcntl(job->socket, F_GETFL) & O_NONBLOCK))
		job_connect(job);
	else
		job_block(job, job_connect);
}

/*
 * A stream has its peer, whatever address or source route is slipped into the message. Left to the
 * kernel, the send carries the caller's own pid, by which Chromium tells its processes apart.
 */
static bool can_only_reach_its_peer(const struct job *job)
{
	const struct call *call = job->call;

	return (job->socket_type == SOCK_STREAM || job->socket_type == SOCK_SEQPACKET) &&
	       !(call->flags & MSG_FASTOPEN) && !call->net.to.length;
}

void broker_send(struct job *job)
{
	const struct call *call = job->call;

	broker_relay(job);
	if (job->answer.kind != ANSWER_CONTINUE)
		return;

	/* Before we take the socket, which is then sure to be the one that the kernel will find. */
	bool is_fixed = job->socket < 0 && !call->indirect &&
			tasks_has_descriptors_alone(job->broker->tasks, call->caller.tid);
	int r = job_take_socket(job);

	if (r < 0)
		job_return(job, r);
	else if (!(is_fixed && can_only_reach_its_peer(job)) && prepare(job))
		message_send(job);
}

void broker_listen(struct job *job)
{
	const struct call *call = job->call;
	const struct net_call *net = &call->net;

	if (!job_may_act(job))
		return;
	job_return(job, job_keep_to_loopback(job)
				?: or_errno(listen(net->socket, (int)call_value(call, 0))));

	/* A connect that failed meanwhile has unbound the socket, and it now listens everywhere. */
	struct endpoint now = endpoint_of_socket(net->socket);

	if (job->answer.value == 0 && now.kind == ENDPOINT_IP &&
	    (!ip_equal(&now.ip, &net->to.ip) || (net->to.port && now.port != net->to.port))) {
		shutdown(net->socket, SHUT_RDWR);
		job_return(job, -EINVAL);
	}
}
