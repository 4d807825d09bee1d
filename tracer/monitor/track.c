#include "tracer/monitor/track.h"

#include <sched.h>

#include "tracer/net/servers.h"
#include "tracer/tracee/identify.h"
#include "tracer/tracee/mount_ns.h"

/*
 * With SO_REUSEPORT it could share the port of a server outside, and so pass that off as its own.
 */
static void claim_port(struct servers *servers, const struct net_call *net)
{
	if (!net->to.port ||
	    servers_find(servers, net->type, &net->to.ip, net->to.port) != SERVER_OUTSIDE)
		servers_add(servers, net->socket);
	if (net->type == SOCK_DGRAM)
		servers_note_contact(servers, &net->to);
}

static void track_socket(const struct session *session, const struct call *call)
{
	struct servers *servers = session->decoder.servers;
	const struct net_call *net = &call->net;

	if (net->to.kind != ENDPOINT_IP) {
		/* Under `run` the broker does this, once it knows the socket's file. */
		if (call->action == ACT_BIND && !session->enforcing && !call_is_bound_to_fail(call))
			servers_add_unix(servers, net->socket, net->type, &net->to, &call->at);
	} else if (call->op == OP_CONNECT) {
		/*
		 * The kernel is about to give it a port of its own, to which its server will reply.
		 */
		if (net->type == SOCK_DGRAM && !net->is_foreign &&
		    !endpoint_of_socket(net->socket).port)
			servers_add(servers, net->socket);
		if (net->type == SOCK_DGRAM && net->is_own_server && call->action == ACT_CONNECT)
			servers_note_contact(servers, &net->to);
	} else if (call->action == ACT_LISTEN || net->type == SOCK_DGRAM) {
		claim_port(servers, net);
	}
}

void track_call(const struct session *session, const struct call *call, bool goes_on)
{
	const struct caller *caller = &call->caller;

	/* Even an exec that we expect to fail: another thread may yet change its path. */
	if (call->exec.program)
		programs_expect(session->programs, caller, call->exec.program);
	if (call->action == ACT_OPEN && caller->process)
		caller->process->last_open_missed = call->at.error == ENOENT;
	if (!goes_on)
		return;
	if (call->is_sandboxing)
		mount_ns_may_differ(session->mount_ns);
	if (call->action == ACT_NAMESPACE &&
	    (call->namespaces & (CLONE_FILES | CLONE_THREAD)) == CLONE_FILES)
		tasks_note_shared_descriptors(session->tasks);
	if (call->spec && call->net.has_address && !call->gap)
		track_socket(session, call);
	if (call->action == ACT_STARTED) {
		caller->process->loading = call->exec.is_loader;
		caller->program->approved = true;
	}
}
