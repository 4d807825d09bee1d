/*
 * System V IPC. Its objects have no path, and Landlock does not know them. So the broker makes
 * them, and the session may use only those. An id is in a register, where it cannot change.
 */
#pragma once

#include "tracer/decode/call.h"

void judge_ipc_use(struct request *req);
void broker_ipc_get(struct request *req);
