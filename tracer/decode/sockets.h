/* Socket calls. */
#pragma once

#include "tracer/net/sockaddr.h"

struct request;

struct net_call {
	int socket; /* our copy; -1 if we have none */
	int domain;
	int type;
	struct endpoint to;
	char **names;	      /* the host names that lead to it; may be NULL */
	bool is_this_machine; /* it is one of our own addresses */
	bool is_probe;	      /* a UDP connect that only asks for a route */
	bool is_lookup;	      /* it goes to port 53 */

	/* How far a call that we make for the caller has got. */
	struct endpoint send_to;
	int socket_file; /* what send_to leads to, or -1 */
	unsigned sent_messages;
	size_t sent_bytes;
};

/* decode.c */
int net_decode_connect(struct request *req);
int net_decode_send(struct request *req);
int net_decode_bind(struct request *req);
int net_decode_listen(struct request *req);
/* One sendmmsg can go to several places, and the request's own event has only the first. */
void net_record_other_messages(struct request *req);
void net_call_clear(struct net_call *net);
/* Takes our copy of the call's socket. Sets the event's result if it is none. */
int net_take_socket(struct request *req);

/* redirect.c: these answer a call that is part of a name lookup, and leave any other alone. */
void net_hide_lookup_daemons(struct request *req);
void net_redirect_lookups(struct request *req);
