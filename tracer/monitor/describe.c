#include "tracer/monitor/describe.h"

#include <fcntl.h>
#include <sys/prctl.h>

const char *description_keep(struct description *description, char *text)
{
	FOR_EACH(slot, description->texts)
		if (!*slot)
			return *slot = text;
	g_assert_not_reached();
}

void description_clear(struct description *description)
{
	FOR_EACH(text, description->texts)
		g_free(*text);
}

static char *namespace_names(uint64_t flags)
{
	static const struct {
		unsigned flag;
		const char *name;
	} kinds[] = {
		{ CLONE_NEWUSER, "user" }, { CLONE_NEWNS, "mount" },	  { CLONE_NEWPID, "pid" },
		{ CLONE_NEWNET, "net" },   { CLONE_NEWIPC, "ipc" },	  { CLONE_NEWUTS, "uts" },
		{ CLONE_NEWTIME, "time" }, { CLONE_NEWCGROUP, "cgroup" },
	};
	GString *names = g_string_new("namespaces:");

	FOR_EACH(kind, kinds)
		if (flags & kind->flag)
			g_string_append_printf(names, " %s", kind->name);
	return g_string_free(names, FALSE);
}

static char *socket_detail(const struct net_call *net)
{
	if (net->role == PEER_PROXY || net->role == PEER_OTHER_PROXY)
		return g_strdup("proxy");
	if (net->to.kind == ENDPOINT_IP)
		return g_strdup(net->type == SOCK_DGRAM ? "udp" : NULL);
	return net->to.kind == ENDPOINT_OTHER
		       ? g_strdup_printf("address family %d", net->to.raw.any.sa_family)
		       : NULL;
}

static char *request_detail(const struct request_message *request)
{
	static const char *const kinds[REQUEST_KIND_COUNT] = {
		[REQUEST_TLS] = "named in TLS", [REQUEST_HTTP] = "named in HTTP",
		[REQUEST_TUNNEL] = "a tunnel",	[REQUEST_STRAY] = "with a placeholder",
		[REQUEST_TO_AGENT] = "request",
	};

	if (request->kind == REQUEST_SIGNATURE)
		return g_strconcat("signature ", request->text, NULL);
	return g_strconcat(kinds[request->kind], request->via ? ", through a proxy" : "", NULL);
}

static char *detail_of(const struct call *call)
{
	if (call->gap)
		return g_strdup_printf("could not look into the caller: %s", g_strerror(call->gap));
	switch (call->action) {
	case ACT_EXEC:
		return g_strdup(call->exec.loaded ? call->exec.loaded->path : NULL);
	case ACT_CLOSED:
		return g_strdup("closed, with its new content");
	case ACT_STARTED:
		return g_strdup("started in place of the program that was judged, and killed");
	case ACT_RENAME:
		return g_strdup(call_is_exchange(call) ? "exchange" : NULL);
	case ACT_CONNECT:
	case ACT_SEND:
	case ACT_BIND:
	case ACT_LISTEN:
		return socket_detail(&call->net);
	case ACT_DNS_QUESTION:
		return g_strdup(call->dns.name ? NULL : "not a DNS query");
	case ACT_REQUEST:
		return request_detail(call->request.message);
	case ACT_SOCKET:
		return g_strdup_printf("family %d, type %d, protocol %d", (int)call->args[0],
				       (int)call->args[1] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC),
				       (int)call->args[2]);
	case ACT_IPC_USE:
		return g_strdup_printf("id %d", (int)call->args[0]);
	case ACT_NAMESPACE:
		return call->namespaces ? namespace_names(call->namespaces) : NULL;
	case ACT_INSPECT:
	case ACT_SIGNAL:
		if (!call->spec || !call->spec->value)
			return g_strdup(call->action == ACT_INSPECT ? "by its parent" : NULL);
		return g_strdup_printf("process %d", call->target);
	case ACT_DUMPABLE_REPAIR:
		return g_strdup("asked not to be dumpable");
	default:
		return g_strdup(call->text);
	}
}

static bool is_on_directory(const struct call *call)
{
	if (call->action == ACT_OPEN ? call_is_tmpfile(call) : call->op == OP_CREATE)
		return call->action == ACT_MKDIR;
	return call->op < OP_EXEC && call->op != OP_LINK && resolved_path_exists(&call->at) &&
	       S_ISDIR(call->at.st.st_mode);
}

static unsigned flags_of(const struct call *call, const struct verdict *verdict)
{
	enum {
		EXCLUSIVE = O_CREAT | O_EXCL
	};
	bool is_open = call->action == ACT_OPEN;
	bool is_unix = call->net.has_address && (call->net.to.kind == ENDPOINT_PATH ||
						 call->net.to.kind == ENDPOINT_ABSTRACT);
	bool is_exclusive =
		is_open ? (call->flags & EXCLUSIVE) == EXCLUSIVE : call->op == OP_CREATE;
	bool needs_no_rule = verdict->needs_no_rule || call_address_is_harmless(call) ||
			     call->net.role == PEER_OTHER_PROXY || call->net.is_too_late ||
			     (is_open && (call->flags & O_PATH)) ||
			     (call->at.anonymous && call->op != OP_EXEC) ||
			     (call->at.deleted && call_is_ftruncate(call)) ||
			     (call_saves_harmlessly(call) && verdict->outcome == OUTCOME_ALLOW);

	return (is_on_directory(call) ? EVENT_DIRECTORY : 0) |
	       (is_exclusive ? EVENT_EXCLUSIVE : 0) | (needs_no_rule ? EVENT_NEEDS_NO_RULE : 0) |
	       (call->gap ? EVENT_GAP : 0) |
	       (call->at.foreign || call->to.foreign || call->net.is_foreign ? EVENT_FOREIGN : 0) |
	       (call->is_sandboxing && !call_is_bound_to_fail(call) ? EVENT_SANDBOX : 0) |
	       (is_unix ? EVENT_SOCKET : 0) |
	       (call->op == OP_RENAME && resolved_path_exists(&call->to) ? EVENT_REPLACES : 0);
}

static void describe_target(struct description *description, const struct call *call)
{
	struct event *event = &description->message.event;
	const struct net_call *net = &call->net;
	const GString *links = call->at.links ?: call->to.links;

	event->path = call_is_tmpfile(call) && call->at.path
			      ? description_keep(description, call_tmpfile_path(call))
			      : call->at.path;
	event->raw_path = call->raw_path;
	event->new_path = call->to.path;
	event->links = links ? links->str : NULL;
	if (net->has_address && net->to.kind == ENDPOINT_ABSTRACT)
		event->path = net->to.name;
	if (net->has_address && net->to.kind == ENDPOINT_IP) {
		description->address = ip_format(&net->to.ip);
		event->addr = description->address.text;
		event->port = net->to.port;
		event->host = call->op == OP_DNS ? call->dns.name : net->host;
	}
}

static void describe_request(struct description *description, const struct call *call)
{
	const struct request_message *request = call->request.message;
	struct event *event = &description->message.event;

	if (call->op == OP_OTHER)
		event->call = "ssh-agent";
	else if (!request->via || !ip_parse(request->via, &(struct ip){ 0 }))
		description->address = ip_format(&call->request.server);
	event->host = event->host ?: request->kind == REQUEST_UNREADABLE ? request->via : NULL;
	description->message.flow = request->kind < REQUEST_UNREADABLE ? request->flow : 0;
}

static const char *reason_of(struct description *description, const struct call *call,
			     const struct verdict *verdict)
{
	const struct review *review = call->save ? &call->save->review : NULL;
	const char *what = verdict->veto ? verdict->veto->guards : NULL;

	if (!what)
		return verdict->rule ? verdict->rule->reason : verdict->guard;
	if (review && review->outcome == REVIEW_OBJECTION && *review->text)
		return description_keep(
			description,
			g_strconcat("only what is known to be harmless can be saved, and this ",
				    review->text, NULL));
	if (call->stand_in)
		return description_keep(description,
					g_strconcat(what, "; what was written is dropped", NULL));
	return what;
}

void describe_call(struct description *ret, const struct call *call, const struct verdict *verdict,
		   bool refuses)
{
	const struct program *program = call->caller.program;
	struct event *event = &ret->message.event;

	*ret = (struct description){ .message.tid = call->caller.tid };
	*event = (struct event){
		.time = call->time,
		.process = call->caller.process_id,
		.program = program ? program->id : 0,
		.name = program ? program->name : "the command",
		.op = call->op,
		.result = call->gap ? RESULT_UNKNOWN : call->predicted,
		.flags = flags_of(call, verdict),
		.call = call->spec ? call->spec->name : NULL,
		.detail = description_keep(ret, detail_of(call)),
	};
	describe_target(ret, call);
	if (call->action == ACT_REQUEST)
		describe_request(ret, call);
	if (verdict->masked && refuses && call->action == ACT_OPEN && !call_is_bound_to_fail(call))
		event->flags |= EVENT_MASKED;
	if (verdict->outcome == OUTCOME_REFUSE) {
		event->verdict = refuses ? VERDICT_DENY : VERDICT_WOULD_DENY;
		event->missing = verdict->missing;
		event->reason = reason_of(ret, call, verdict);
	}
}

int describe_result(const struct call *call, const struct answer *answer)
{
	if (answer->kind != ANSWER_RETURN || call->action == ACT_DNS_QUESTION ||
	    answer->value == -EINPROGRESS)
		return RESULT_UNKNOWN;
	return answer->value == -KERNEL_ERESTARTSYS ? EINTR : (int)-MIN(answer->value, 0);
}

bool describe_is_worth_recording(const struct call *call, const struct event_message *message)
{
	if (message->event.verdict != VERDICT_ALLOW)
		return true;
	switch (call->action) {
	case ACT_CHDIR:
		return message->facts.via_proc_root;
	case ACT_SIGNAL:
		return message->facts.relation == RELATION_AGENTTRACE;
	case ACT_GETXATTR:
	case ACT_WATCH:
		return call->gap || !call->is_metadata;
	case ACT_CONNECT:
	case ACT_SEND:
	case ACT_BIND:
	case ACT_LISTEN:
		return call->gap || call->net.has_address;
	case ACT_REQUEST:
		return call->request.message->kind != REQUEST_UNREADABLE;
	case ACT_NAMESPACE:
		return call->is_sandboxing;
	case ACT_DUMPABLE_REPAIR:
		return (int)call_value(call, 0) == PR_SET_DUMPABLE && !call_value(call, 1);
	case ACT_UNKNOWN:
	case ACT_STARTED:
	case ACT_TERMINAL_PEER:
	case ACT_IPC_GET:
	case ACT_IPC_USE:
	case ACT_IPC_OTHER:
	case ACT_SOCKET:
	case ACT_SOCKET_OPTION:
	case ACT_RECEIVE:
	case ACT_PEER_NAME:
	case ACT_RESTART_REPAIR:
	case ACT_FIRST_CALL:
	case ACT_EXIT:
		return false;
	default:
		return true;
	}
}

static void put_program(struct outbox *outbox, const struct call *call,
			const struct event_message *message)
{
	const struct event *event = &message->event;
	const char *output = message->facts.output;
	const struct program *program = call->exec.program;

	outbox_put_locked(outbox, MESSAGE_PROGRAM,
			  &(struct program_row){
				  .id = program->id,
				  .process = event->process,
				  .parent = event->program,
				  .time = event->time,
				  .state = event_succeeded(event) ? START_UNKNOWN : START_FAILED,
				  .exe = program->exe,
				  .name = program->name,
				  .argv = call->exec.argv ?: (char *[]){ NULL },
				  .output = output && *output == '/' ? output : NULL,
			  });
}

/* The kernel opens these itself, and we see no call for them. */
static void put_interpreters(struct outbox *outbox, const struct call *call,
			     const struct event *exec)
{
	for (size_t i = 0; i < call->exec.interpreter_count; i++) {
		const struct resolved_path *place = &call->exec.interpreters[i];
		struct event event = {
			.time = exec->time,
			.process = exec->process,
			.program = exec->started,
			.op = OP_READ,
			.flags = EVENT_INTERPRETER | (place->foreign ? EVENT_FOREIGN : 0),
			.call = exec->call,
			.path = place->path,
			.links = place->links ? place->links->str : NULL,
		};

		outbox_put_locked(outbox, MESSAGE_EVENT, &(struct event_message){ event });
	}
}

void describe_put_rows(struct outbox *outbox, const struct call *call,
		       struct event_message *message)
{
	if (call->exec.program) {
		message->event.started = call->exec.program->id;
		put_program(outbox, call, message);
	}
	outbox_put_locked(outbox, MESSAGE_EVENT, message);
	if (event_succeeded(&message->event))
		put_interpreters(outbox, call, &message->event);
}
