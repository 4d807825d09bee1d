/* Connecting, sending, binding and listening on our copy of the caller's socket. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "tracer/broker/broker.h"
#include "tracer/broker/message.h"
#include "tracer/judge/landlock.h"
#include "tracer/monitor/actions.h"
#include "tracer/net/servers.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/proc.h"

void broker_socket(struct request *req)
{
	int type = (int)req->args[1];

	if (req->indirect && req->spec->form != FORM_PAIR)
		request_return_fd(
			req,
			or_errno(socket((int)req->args[0], type | SOCK_CLOEXEC, (int)req->args[2])),
			type & SOCK_CLOEXEC);
}

/* Sets net.send_to to an address that means for us what the caller's meant for it. */
static bool prepare(struct request *req)
{
	struct net_call *net = &req->net;
	int foreseen = req->event.result;

	net->send_to = net->to;
	/* Nobody listened a moment ago, but the rules allow whoever may listen now. */
	if (foreseen > 0 && !(foreseen == ECONNREFUSED && net->to.kind == ENDPOINT_IP)) {
		request_return(req, -foreseen);
		return false;
	}
	if (net->to.kind == ENDPOINT_PATH && req->at.dir >= 0) {
		net->socket_file = resolved_path_open(&req->at, O_PATH, 0);
		net->send_to = endpoint_make_unix(descriptor_link(net->socket_file).path);
	}
	return broker_may_act(req);
}

static void connect_now(struct request *req)
{
	const struct net_call *net = &req->net;

	request_return(req,
		       or_errno(connect(net->socket, &net->send_to.raw.any, net->send_to.length)));
	if (req->value == -EINPROGRESS)
		req->event.result = RESULT_UNKNOWN;
}

void broker_connect(struct request *req)
{
	if (!prepare(req))
		return;
	if (req->net.type == SOCK_DGRAM || (fcntl(req->net.socket, F_GETFL) & O_NONBLOCK))
		connect_now(req);
	else
		request_defer(req, connect_now);
}

void broker_send(struct request *req)
{
	struct net_call *net = &req->net;

	/*
	 * Another thread could slip an address in, or another socket under the number. Only a floor
	 * that refuses every addressed send makes that harmless.
	 */
	if (!net->to.length && req->session->enforcer->landlock->abi >= ABI_UDP &&
	    !(req->flags & MSG_FASTOPEN))
		return;

	int r = net->socket < 0 ? net_take_socket(req) : 0;

	if (r < 0)
		request_return(req, r);
	else if (prepare(req))
		message_send(req, &net->send_to);
}

static bool is_same_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && is_same_inode(&first, &second);
}

/*
 * There is no bindat, and getsockname must give back the path as the caller spelled it. So bind
 * that path from the caller's directory if it leads us to the same place. No name changes while we
 * do.
 */
static int bind_path(struct request *req)
{
	const struct net_call *net = &req->net;
	g_autofree char *directory = g_path_get_dirname(net->to.name);
	struct open_how how = { O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int cwd = proc_open(req->tid, "cwd", O_PATH);
	AUTO_CLOSE int reached = (int)syscall(SYS_openat2, cwd, directory, &how, sizeof(how));
	bool as_spelled = is_same_file(reached, req->at.dir);
	struct endpoint name = as_spelled ? net->to : endpoint_make_unix(req->at.name);
	int r = broker_adopt_umask(req) ?: or_errno(fchdir(as_spelled ? cwd : req->at.dir));

	r = r ?: or_errno(bind(net->socket, &name.raw.any, name.length));
	broker_restore_umask();
	if (chdir("/") == 0 && r == 0)
		fstatat(req->at.dir, req->at.name, &req->at.st, AT_SYMLINK_NOFOLLOW);
	return r;
}

void broker_bind(struct request *req)
{
	const struct net_call *net = &req->net;

	if (req->event.result > 0) {
		request_return(req, -req->event.result);
		return;
	}
	if (!broker_may_act(req))
		return;
	request_return(req,
		       net->to.kind == ENDPOINT_PATH
			       ? bind_path(req)
			       : or_errno(bind(net->socket, &net->to.raw.any, net->to.length)));
	if (req->value < 0 || net->domain != AF_UNIX)
		return;

	/* It may have asked the kernel to choose an abstract name. */
	struct endpoint name =
		net->to.kind == ENDPOINT_PATH ? net->to : endpoint_of_socket(net->socket);

	servers_add_unix(req->session->servers, net->socket, net->type, &name, &req->at);
}

void broker_listen(struct request *req)
{
	const struct net_call *net = &req->net;

	if (!broker_may_act(req))
		return;
	request_return(req, or_errno(listen(net->socket, (int)request_value(req, 0))));

	/* A connect that failed meanwhile has unbound the socket, and it now listens everywhere. */
	struct endpoint now = endpoint_of_socket(net->socket);

	if (req->value == 0 && now.kind == ENDPOINT_IP &&
	    (!ip_equal(&now.ip, &net->to.ip) || (net->to.port && now.port != net->to.port))) {
		shutdown(net->socket, SHUT_RDWR);
		request_return(req, -EINVAL);
	}
}
