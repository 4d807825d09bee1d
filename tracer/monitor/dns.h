/*
 * The monitor's side of the relay: judging its questions, and noting the addresses in its answers.
 */
#pragma once

#include "tracer/monitor/session.h"

/*
 * Serves the conversation that waits on the relay's channel. Returns false if the relay has gone.
 */
bool dns_accept(const struct session *session);
