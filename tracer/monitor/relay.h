/* The monitor's side of the relay: judging what it asks, and noting addresses and counts of bytes.
 */
#pragma once

#include "tracer/monitor/session.h"

/* Serves the message that waits on the relay's channel. Returns false if the relay has gone. */
bool relay_serve(const struct session *session);
