/*
 * The user's ssh-agent as a session gets it. It lists keys, and signs git's commits and logins to
 * hosts that the session may reach. The protocol is in OpenSSH's PROTOCOL.agent.
 */
#pragma once

#include "tracer/relay/ssh_wire.h"

/* What one client has proved about the ssh session that it is logging in to. */
struct agent_binding {
	GBytes *session;
	GBytes *host_key;
	bool is_forwarded;
};

void agent_binding_clear(struct agent_binding *binding);

struct agent_verdict {
	bool passes;
	bool is_binding; /* a session-bind: it succeeds even if the real agent lacks that */
	char *text; /* what is signed, or why it does not pass; NULL if it is not worth an event */
};

struct agent_verdict agent_judge(struct agent_binding *binding, struct slice request);

/* Returns when either socket ends. */
void agent_serve(uint64_t flow, int client, int agent);
