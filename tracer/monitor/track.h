/* Keeping the monitor's tables up with a call that is about to take place. */
#pragma once

#include "tracer/monitor/session.h"

/* With @goes_on false it was refused, and only its attempt counts. */
void track_call(const struct session *session, const struct call *call, bool goes_on);
