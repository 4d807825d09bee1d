/*
 * The recorder hears of most calls after they have gone on. But a finding's stack must be taken
 * while the call waits, and some rules need files as they are before it. So the few calls that a
 * cheap test picks out are shown to the recorder first. Nothing that it says allows or refuses one.
 */
#pragma once

#include "tracer/monitor/session.h"

struct previews *previews_new(void);

/*
 * Adds the recorder's advice to @message. Returns true if it had the call start again to take its
 * stack, which brings the call back to us. That is not done unless @may_restart.
 */
bool preview_call(const struct session *session, const struct call *call,
		  struct event_message *message, bool may_restart);
