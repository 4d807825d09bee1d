/* The path of one call: receive, decode, decide, detect, answer, record. */
#pragma once

#include "tracer/session.h"

/* Starts the thread that answers calls. It runs until the process ends. */
int dispatch_start(struct session *session, struct error *err);
