/*
 * The monitor's table of the connections that the relay carries. Any thread may call these.
 *
 * The command keeps its own socket. We connect that to a door: a local port that drops every SYN.
 * The relay answers from that port once the real server has answered it.
 */
#pragma once

#include "tracer/net/sockaddr.h"
#include "tracer/tracee/program.h"
#include "tracer/transport/messages.h"

/* @relay is the channel to the relay. */
struct flows *flows_new(int relay);
uint64_t flows_next_id(struct flows *flows);

/* The door that stands at our end of the route to @server, in its family. Returns -errno on
 * failure. */
int flows_find_door(struct flows *flows, const struct endpoint *server, struct endpoint *ret);
/* A new socket at that door's port, or -errno. */
int flows_open_near(const struct endpoint *door);

/* Notes that @client, which is connecting to @door, believes its peer to be @server. */
void flows_disguise(struct flows *flows, int client, const struct endpoint *door,
		    const struct endpoint *server);
bool flows_have_disguises(const struct flows *flows);
/* That belief, if @client is connected to a door. */
bool flows_find_server(struct flows *flows, int client, struct endpoint *ret);

/* Who made a connection, and to what. */
struct flow_origin {
	int64_t process;
	struct program *program; /* may be NULL */
	enum peer_role role;
	struct ip ip;
	bool is_this_machine;
};

/* Sends @message to the relay. Returns -errno on failure. */
int flows_hand_over(struct flows *flows, const struct flow_message *message,
		    const struct flow_origin *origin);
/* The caller gets a reference to the program. */
bool flows_find(struct flows *flows, uint64_t flow, struct flow_origin *ret);
void flows_remove(struct flows *flows, uint64_t flow);

/* Waits a moment for the relay to have done with the special servers of @process. */
void flows_settle(struct flows *flows, int64_t process);
/* Tells the relay that the command has gone. Returns false if it is still sending after a moment.
 */
bool flows_end(struct flows *flows);
