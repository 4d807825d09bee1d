/* Putting the monitor together from what the launcher hands over. */
#pragma once

#include "tracer/monitor/session.h"

/* Reads the messages in @fd, a memfd, into all of @session that needs no thread. */
int setup_read(int fd, struct session *session, struct error *err);
/* Makes the rest. */
int setup_finish(struct session *session, struct error *err);
