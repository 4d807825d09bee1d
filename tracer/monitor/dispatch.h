/* The path of one call. dispatch.c has every step, in order. Any number of threads may be on it. */
#pragma once

#include "tracer/monitor/session.h"

/* A call_handler, for the struct session @data. */
void dispatch_notification(const struct seccomp_notif *notification, void *data);

/* Takes @arrived, which is not yet decoded, all the way. Returns whether it may go on. */
bool dispatch_call(const struct session *session, const struct call *arrived);
