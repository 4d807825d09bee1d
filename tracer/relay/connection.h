/* Carrying the command's connections, each on a thread of its own. */
#pragma once

#include "tracer/transport/messages.h"

/* Call it once. It borrows the array of struct credential for good. */
void connections_start(const GPtrArray *credentials);
/* Takes over the descriptors of @flow. */
void connections_add(const struct flow_message *flow);
/* The command has gone. What it has sent is still delivered. */
void connections_end(void);
bool connections_are_open(void);
