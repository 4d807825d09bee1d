/* Calls that we make for the caller and that can block: each gets a thread of its own. */
#pragma once

#include "tracer/decode/call.h"

/* Runs req->slow and sends its answer. Takes over @req. */
void slow_start(struct request *req);
