/* Handing the command's connections to the relay, without its noticing. See net/flows.h. */
#include <fcntl.h>
#include <netinet/tcp.h>

#include "tracer/broker/broker.h"
#include "tracer/net/flows.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/descriptor.h"

static int connect_to(int socket, const struct endpoint *to)
{
	return or_errno(connect(socket, &to->raw.any, to->length));
}

static int hand_over(const struct job *job, int far, int near, int client)
{
	const struct net_call *net = &job->call->net;
	const struct caller *caller = &job->call->caller;
	struct flow_message message = {
		job->flow,
		net->role,
		far,
		near,
		client,
		net->to.ip,
		net->to.port,
		.is_inward = net->is_this_machine || !ip_is_public(&net->to.ip),
		.name = net->host,
		.name_is_allowed = !job->verdict->is_by_other_name,
	};

	return flows_hand_over(job->broker->flows, &message,
			       &(struct flow_origin){ caller->process_id, caller->program,
						      net->role, net->to.ip,
						      net->is_this_machine });
}

/* Returns a socket that is connected to the server, or on its way unless @waits; or -errno. */
static int reach_server(const struct job *job, bool waits)
{
	const struct net_call *net = &job->call->net;
	AUTO_CLOSE int far =
		socket(net->domain, SOCK_STREAM | SOCK_CLOEXEC | (waits ? 0 : SOCK_NONBLOCK), 0);
	struct endpoint source = endpoint_of_socket(job->socket);
	struct timeval patience;

	endpoint_set(&source, &source.ip, 0);
	if (far < 0 || (!ip_is_any(&source.ip) && bind(far, &source.raw.any, source.length) < 0))
		return -errno;
	if (waits && getsockopt(job->socket, SOL_SOCKET, SO_SNDTIMEO, &patience,
				&(socklen_t){ sizeof(patience) }) == 0)
		setsockopt(far, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));

	int r = connect_to(far, &net->to);

	if (r == -EINPROGRESS && !waits)
		r = -abs(socket_option(far, SO_ERROR));
	/*
	 * The command could have put a server of its own there since we looked, to be given the
	 * token. There is a teller only in the modes that refuse.
	 */
	if (r == 0 && net->role && net->is_this_machine && job->broker->teller &&
	    servers_find(job->broker->servers, SOCK_STREAM, &net->to.ip, net->to.port) !=
		    SERVER_OUTSIDE)
		return -ECONNREFUSED;
	return r ?: take_fd(&far);
}

/* Whatever the command does to its socket meanwhile, we connect that to nothing but the door. */
static int knock(const struct job *job)
{
	int flags = fcntl(job->socket, F_GETFL);

	setsockopt(job->socket, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &(int){ 0 }, sizeof(int));
	fcntl(job->socket, F_SETFL, flags | O_NONBLOCK);

	int r = connect_to(job->socket, &job->send_to);

	fcntl(job->socket, F_SETFL, flags);
	return r;
}

/* Returns -errno if the relay has not got the connection. */
static int start_flow(const struct job *job, bool waits)
{
	AUTO_CLOSE int far = reach_server(job, waits);
	AUTO_CLOSE int near = far < 0 ? far : flows_open_near(&job->send_to);
	int r = near < 0 ? near : knock(job);

	if (near < 0 || r != -EINPROGRESS)
		return r ?: -EISCONN;
	flows_disguise(job->broker->flows, job->socket, &job->send_to, &job->call->net.to);
	r = hand_over(job, far, near, job->socket);
	if (r < 0)
		shutdown(job->socket, SHUT_RDWR);
	return r;
}

static void connect_blocking(struct job *job)
{
	int r = start_flow(job, true);

	/* The socket is connecting already, so this waits until the relay has answered it. */
	if (r == 0) {
		job_connect(job);
		return;
	}
	outbox_put(job->broker->outbox, MESSAGE_TRAFFIC,
		   &(struct traffic_message){ job->flow, .is_last = true });
	job_return(job, r);
}

static bool has_begun_connecting(int socket)
{
	uint8_t state = TCP_CLOSE;

	getsockopt(socket, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){ sizeof(state) });
	return state != TCP_CLOSE;
}

static void relay_connection(struct job *job)
{
	bool waits = !(fcntl(job->socket, F_GETFL) & O_NONBLOCK);
	int r = flows_find_door(job->broker->flows, &job->call->net.to, &job->send_to);

	if (r < 0) {
		job_return(job, r);
	} else if (has_begun_connecting(job->socket)) {
		job_block(job, job_connect);
	} else if (waits) {
		job->flow = flows_next_id(job->broker->flows);
		job_block(job, connect_blocking);
	} else {
		job->flow = flows_next_id(job->broker->flows);
		r = start_flow(job, false);
		job->flow = r < 0 ? 0 : job->flow;
		job_return(job, r ?: -EINPROGRESS);
	}
}

/* Returns the other end of @client, or -errno. The listener's name is the kernel's choice. */
static int give_a_peer(int client)
{
	AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (listener < 0 ||
	    bind(listener, &(struct sockaddr){ AF_UNIX }, sizeof(sa_family_t)) < 0 ||
	    listen(listener, SOMAXCONN) < 0)
		return -errno;

	struct endpoint name = endpoint_of_socket(listener);
	AUTO_CLOSE int near =
		connect_to(client, &name) ?: or_errno(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
	struct ucred peer = { 0 };

	if (near < 0)
		return near;
	getsockopt(near, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer.pid == getpid() ? take_fd(&near) : -ECONNREFUSED;
}

static void relay_to_agent(struct job *job)
{
	struct endpoint agent = endpoint_make_unix(descriptor_link(job->call->at.file).path);
	AUTO_CLOSE int far = or_errno(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
	AUTO_CLOSE int near = far < 0 ? far : connect_to(far, &agent) ?: give_a_peer(job->socket);

	job->flow = flows_next_id(job->broker->flows);
	job_return(job, near < 0 ? near : hand_over(job, far, near, -1));
}

void broker_relay(struct job *job)
{
	const struct call *call = job->call;
	bool is_to_agent = job->verdict->is_filtered && job->broker->teller;

	broker_dns_query(job);
	if (job->answer.kind != ANSWER_CONTINUE || !(call->net.is_relayed || is_to_agent) ||
	    !job_may_act(job))
		return;
	/* TCP Fast Open, which a client can do without. */
	if (call->action != ACT_CONNECT)
		job_return(job, -EOPNOTSUPP);
	else if (is_to_agent)
		job_block(job, relay_to_agent);
	else
		relay_connection(job);
}

void broker_peer_name(struct job *job)
{
	const struct call *call = job->call;
	struct endpoint server;

	if (flows_have_disguises(job->broker->flows) && job_take_socket(job) == 0 &&
	    flows_find_server(job->broker->flows, job->socket, &server) && job_may_act(job))
		job_return(job, job_write_address(job, call_value(call, 0), call_value(call, 1),
						  &server));
}
