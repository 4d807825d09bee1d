#include "tracer/monitor/relay.h"

#include "tracer/monitor/dispatch.h"
#include "tracer/net/dns_listeners.h"
#include "tracer/net/flows.h"
#include "tracer/net/host_names.h"
#include "tracer/net/servers.h"

/* A listener may stand on an address that other machines can reach, and they choose their ports. */
static bool find_client(const struct session *session, const struct dns_message *message,
			struct dns_client *ret)
{
	return (ip_equal(&message->client, &message->listener) ||
		servers_is_this_machine(session->decoder.servers, &message->client)) &&
	       dns_find_client(session->broker.dns, message->type, message->client_port, ret);
}

static enum dns_verdict dispatch_question(const struct session *session,
					  const struct dns_message *message,
					  const struct dns_client *client)
{
	struct caller caller = { -1, .process_id = client->process, .program = client->program };
	struct call call = call_new(&session->decoder, &caller, ACT_DNS_QUESTION);

	call.net.to = endpoint_make(&message->server, DNS_PORT);
	call.net.has_address = true;
	call.dns = (struct dns_call){ message->name,
				      .is_reverse = message->name && message->is_reverse,
				      .address = message->address };
	return dispatch_call(session, &call) ? DNS_FORWARD : DNS_REFUSE;
}

static void note_address(const struct session *session, const struct dns_message *message,
			 const struct dns_client *client)
{
	struct host_names *names = session->decoder.host_names;

	/* A server of the command's choosing could give an allowed name any address. */
	if (message->name && (!session->policy || host_names_is_resolver(names, &message->server)))
		host_names_add(names, message->name, &message->address, client->process);
}

static bool dispatch_request(const struct session *session, const struct request_message *request)
{
	struct flow_origin origin;

	if ((unsigned)request->kind >= REQUEST_KIND_COUNT ||
	    !flows_find(session->broker.flows, request->flow, &origin))
		return false;

	struct caller caller = { -1, .process_id = origin.process, .program = origin.program };
	struct call call = call_new(&session->decoder, &caller, ACT_REQUEST);

	call.request = (struct request_call){ request, origin.ip };
	call.net.role = origin.role;
	call.net.is_this_machine = origin.is_this_machine;

	bool goes_on = dispatch_call(session, &call);

	program_unref(origin.program);
	return goes_on;
}

static void converse(void *socket_plus_one, void *data)
{
	const struct session *session = data;
	AUTO_CLOSE int socket = GPOINTER_TO_INT(socket_plus_one) - 1;
	AUTO_READER struct wire_reader reader = wire_reader_new(socket);
	enum message_type type;
	struct dns_client client;

	for (void *message; (message = wire_read(&reader, &type));) {
		wire_close_fds(type, message);
		if (type == MESSAGE_REQUEST)
			send(socket, &(uint8_t){ dispatch_request(session, message) }, 1,
			     MSG_NOSIGNAL);
		if ((type != MESSAGE_DNS_QUESTION && type != MESSAGE_DNS_ADDRESS) ||
		    !find_client(session, message, &client))
			return;
		if (type == MESSAGE_DNS_QUESTION)
			send(socket, &(uint8_t){ dispatch_question(session, message, &client) }, 1,
			     MSG_NOSIGNAL);
		else
			note_address(session, message, &client);
		program_unref(client.program);
	}
}

bool relay_serve(const struct session *session)
{
	static GThreadPool *pool;
	AUTO_READER struct wire_reader reader =
		wire_reader_new(session->setup->channels[PROCESS_RELAY]);
	enum message_type type;
	void *message = wire_read(&reader, &type);
	const struct conversation_message *conversation = message;
	const struct traffic_message *traffic = message;

	if (message && type == MESSAGE_TRAFFIC) {
		outbox_put(session->outbox, type, traffic);
		if (traffic->is_last)
			flows_remove(session->broker.flows, traffic->flow);
		return true;
	}
	if (!message || type != MESSAGE_CONVERSATION)
		return false;
	/* A question can wait for the user, so each gets a thread. */
	pool = pool ?: g_thread_pool_new(converse, (void *)session, -1, FALSE, NULL);
	if (conversation->socket >= 0)
		g_thread_pool_push(pool, GINT_TO_POINTER(conversation->socket + 1), NULL);
	return true;
}
