/* The path of one call: receive, decode, decide, detect, answer, record. */
#pragma once

#include <linux/seccomp.h>

#include "tracer/monitor/session.h"

/* Starts the thread that answers calls. It runs until the process ends. */
int dispatch_start(struct session *session, struct error *err);

/* Handles one call. @granted has the missing rules that the user allowed it, or is NULL. */
void dispatch_call(struct session *session, const struct seccomp_notif *notification,
		   char *const *granted);
