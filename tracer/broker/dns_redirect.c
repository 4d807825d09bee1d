/* Steering the command's name lookups to the relay, without its noticing. */
#include <fcntl.h>
#include <poll.h>

#include "tracer/broker/message.h"
#include "tracer/relay/relay.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/tasks.h"

enum {
	LOCAL_CONNECT_MILLISECONDS = 1000,
};

/* Names asked of these would pass us by. If they are absent, glibc falls back to plain DNS. */
static const char *const lookup_daemons[] = {
	"/run/nscd/socket",
	"/var/run/nscd/socket",
	"/run/systemd/resolve/io.systemd.Resolve",
	NULL,
};

/* Our door is local and listening, but a full backlog must not stall every other call. */
static int connect_to_door(int socket, const struct endpoint *door)
{
	int status = fcntl(socket, F_GETFL);

	fcntl(socket, F_SETFL, status | O_NONBLOCK);

	int r = or_errno(connect(socket, &door->raw.any, door->length));

	if (r == -EINPROGRESS && !(status & O_NONBLOCK))
		r = poll(&(struct pollfd){ socket, POLLOUT }, 1, LOCAL_CONNECT_MILLISECONDS) > 0
			    ? or_errno(connect(socket, &door->raw.any, door->length))
			    : -ETIMEDOUT;
	fcntl(socket, F_SETFL, status);
	return r;
}

static void redirect_query(struct request *req)
{
	struct relay *relay = req->session->relay;
	struct net_call *net = &req->net;
	struct endpoint door = net->to;
	int r = relay_redirect(relay, net->type, &door);

	if (r < 0 || !request_is_pending(req)) {
		if (req->session->enforcing)
			request_return(req, r ?: -ESRCH);
		return;
	}
	if (req->spec->action == ACT_CONNECT)
		request_return(req, connect_to_door(net->socket, &door));
	else if (net->type == SOCK_STREAM) /* TCP Fast Open, which resolvers can do without */
		request_return(req, -EOPNOTSUPP);
	else
		message_send(req, &door);
	relay_admit(relay, net->socket, net->type, &req->event);
	req->process->used_relay = true;
}

static void disguise(struct request *req, struct endpoint *source)
{
	relay_disguise(req->session->relay, source);
}

static void disguise_from_thread(struct request *req, struct endpoint *source)
{
	SESSION_LOCKED(req->session);

	disguise(req, source);
}

static void receive_blocking(struct request *req)
{
	message_receive(req, (int)req->flags, disguise_from_thread);
}

/* Resolvers drop a reply that does not come from the server that they asked. */
static void deliver_reply(struct request *req)
{
	if (!req->process || !req->process->used_relay || (req->flags & MSG_ERRQUEUE))
		return;
	req->net.socket = tracee_get_fd(req, (int)request_arg(req, req->spec->fd));
	if (!relay_has_admitted(req->session->relay, req->net.socket))
		return;
	message_receive(req, (int)req->flags | MSG_DONTWAIT, disguise);
	if (req->value == -EAGAIN && !(req->flags & MSG_DONTWAIT) &&
	    !(fcntl(req->net.socket, F_GETFL) & O_NONBLOCK))
		request_defer(req, receive_blocking);
}

void net_redirect_lookups(struct request *req)
{
	const struct net_call *net = &req->net;

	if (!req->spec)
		return;
	if (req->spec->action == ACT_RECEIVE)
		deliver_reply(req);
	else if (net->is_lookup && (net->type == SOCK_DGRAM || net->type == SOCK_STREAM))
		redirect_query(req);
}

void net_hide_lookup_daemons(struct request *req)
{
	const struct endpoint *to = &req->net.to;

	if (req->event.op == OP_CONNECT && to->kind == ENDPOINT_PATH &&
	    (g_strv_contains(lookup_daemons, to->name) ||
	     g_strv_contains(lookup_daemons, req->at.path ?: "")))
		request_return(req, -ENOENT);
}
