#include "tracer/relay/agent.h"

#include "tracer/relay/ask.h"
#include "tracer/relay/known_hosts.h"

#define SIGNATURE_MARK "SSHSIG"

enum {
	AGENT_FAILURE = 5,
	AGENT_SUCCESS = 6,
	AGENT_LIST = 11,
	AGENT_KEYS = 12,
	AGENT_SIGN = 13,
	AGENT_EXTENSION = 27,
	LOGIN_REQUEST = 50,
	LARGEST_MESSAGE = 1 << 18,
};

static const uint8_t no_keys[] = { AGENT_KEYS, 0, 0, 0, 0 };

void agent_binding_clear(struct agent_binding *binding)
{
	g_clear_pointer(&binding->session, g_bytes_unref);
	g_clear_pointer(&binding->host_key, g_bytes_unref);
}

static struct slice slice_of(GBytes *bytes)
{
	return bytes ? (struct slice){ g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes) }
		     : (struct slice){ 0 };
}

static struct agent_verdict refusal(const char *why)
{
	return (struct agent_verdict){ .text = g_strdup(why) };
}

/* The server has signed the session's id, which ties that to its key. */
static struct agent_verdict bind_session(struct agent_binding *binding, struct slice request)
{
	struct slice key = slice_take_string(&request), session = slice_take_string(&request);
	struct slice signature = slice_take_string(&request);
	int is_forwarded = slice_take_byte(&request);

	agent_binding_clear(binding);
	binding->is_forwarded |= is_forwarded != 0;
	if (!ssh_verify(key, signature, session))
		return (struct agent_verdict){ 0 };
	binding->session = g_bytes_new(session.data, session.size);
	binding->host_key = g_bytes_new(key.data, key.size);
	return (struct agent_verdict){ true, true };
}

/* RFC 4252, section 7. Returns the user's name, or a failed slice. */
static struct slice read_login(const struct agent_binding *binding, struct slice data)
{
	struct slice session = slice_take_string(&data);
	int type = slice_take_byte(&data);
	struct slice user = slice_take_string(&data), service = slice_take_string(&data);

	return slices_are_equal(session, slice_of(binding->session)) && type == LOGIN_REQUEST &&
			       slice_is(service, "ssh-connection")
		       ? user
		       : (struct slice){ 0 };
}

static struct agent_verdict judge_signing(const struct agent_binding *binding, struct slice request)
{
	struct slice key = slice_take_string(&request), data = slice_take_string(&request),
		     rest = data;
	struct slice user = read_login(binding, data);

	if (!data.data)
		return refusal("that request cannot be read");
	if (binding->is_forwarded)
		return refusal("the ssh-agent cannot be forwarded");

	g_autofree char *fingerprint = ssh_fingerprint(key);

	if (slice_is(slice_take(&rest, strlen(SIGNATURE_MARK)), SIGNATURE_MARK))
		return slice_is(slice_take_string(&rest), "git")
			       ? (struct agent_verdict){ true,
							 .text = g_strconcat("for git, with ",
									     fingerprint, NULL) }
			       : refusal("the ssh-agent signs only logins, and git's commits and tags");
	if (!user.data)
		return refusal(
			"the ssh-agent signs a login only if the client proves which server it is for, "
			"as OpenSSH does from 8.9 on");

	g_autofree char *peer = known_hosts_find(slice_of(binding->host_key));

	if (!peer)
		return refusal(
			"known_hosts does not have that server's key for a host that the session has reached; "
			"log in there once outside agenttrace");
	return (struct agent_verdict){
		true, .text = g_strdup_printf("for %.*s@%s, with %s", (int)MIN(user.size, 64),
					      (const char *)user.data, peer, fingerprint)
	};
}

struct agent_verdict agent_judge(struct agent_binding *binding, struct slice request)
{
	switch (slice_take_byte(&request)) {
	case AGENT_LIST:
		return (struct agent_verdict){ !request.size };
	case AGENT_SIGN:
		return judge_signing(binding, request);
	case AGENT_EXTENSION:
		/* Clients try others out, and do without. */
		return slice_is(slice_take_string(&request), "session-bind@openssh.com")
			       ? bind_session(binding, request)
			       : (struct agent_verdict){ 0 };
	default:
		return refusal("the ssh-agent only lists keys and signs");
	}
}

static GBytes *receive(int socket)
{
	uint32_t size;

	if (recv(socket, &size, sizeof(size), MSG_WAITALL) != sizeof(size))
		return NULL;
	size = GUINT32_FROM_BE(size);

	g_autofree uint8_t *bytes = size && size <= LARGEST_MESSAGE ? g_malloc(size) : NULL;

	return bytes && recv(socket, bytes, size, MSG_WAITALL) == size
		       ? g_bytes_new_take(g_steal_pointer(&bytes), size)
		       : NULL;
}

static bool transmit(int socket, struct slice message)
{
	uint32_t size = GUINT32_TO_BE((uint32_t)message.size);
	struct iovec parts[] = { { &size, sizeof(size) }, { (void *)message.data, message.size } };

	return sendmsg(socket, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
		       MSG_NOSIGNAL) == (ssize_t)(sizeof(size) + message.size);
}

static bool answer(uint64_t flow, struct agent_binding *binding, int client, int agent)
{
	g_autoptr(GBytes) request = receive(client);
	struct agent_verdict verdict =
		request ? agent_judge(binding, slice_of(request)) : (struct agent_verdict){ 0 };
	g_autofree char *text = verdict.text;

	/* No signature is made that is not on record. */
	if (text)
		verdict.passes &= ask_about(&(struct request_message){
			flow, verdict.passes ? REQUEST_SIGNATURE : REQUEST_TO_AGENT,
			.text = text });
	if (!verdict.passes)
		return request &&
		       transmit(client, (struct slice){ &(uint8_t){ AGENT_FAILURE }, 1 });

	g_autoptr(GBytes) reply = transmit(agent, slice_of(request)) ? receive(agent) : NULL;

	if (reply && slices_are_equal(slice_of(reply), (struct slice){ no_keys, sizeof(no_keys) }))
		ask_about(&(struct request_message){
			flow, REQUEST_TO_AGENT,
			.text = "it holds no key; add one outside the session, with ssh-add" });
	return reply && transmit(client, verdict.is_binding
						 ? (struct slice){ &(uint8_t){ AGENT_SUCCESS }, 1 }
						 : slice_of(reply));
}

void agent_serve(uint64_t flow, int client, int agent)
{
	struct agent_binding binding = { 0 };

	while (answer(flow, &binding, client, agent))
		;
	agent_binding_clear(&binding);
}
