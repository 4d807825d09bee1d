/* What the relay is given at the start, and what the others must know of that. */
#pragma once

#include "agenttrace/tracer/tracer.h"
#include "tracer/transport/wire.h"

struct network {
	GPtrArray *peers;   /* struct peer_message */
	GPtrArray *trusted; /* the files of certificates to which the session's is added */
	struct relay_message files;
	char *authority; /* that certificate, once the relay has made it; or NULL */
};

/* Puts placeholders, and the variables that lead to certificates, into *@environment. */
int network_prepare(const struct trace_options *options, char ***environment, struct network *ret,
		    struct error *err);
/* Even after a failure. */
void network_clear(struct network *network);

/* If the relay has died already, the monitor says so. */
void network_start_relay(struct network *network, int channel);
void network_encode_for_monitor(const struct network *network, struct wire_batch *batch);
