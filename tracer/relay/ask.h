/* Talking to the monitor. Any thread may. */
#pragma once

#include "tracer/transport/wire.h"

void ask_use_channel(int monitor);
/* Returns our end of a new conversation, or -1. */
int ask_start_conversation(void);

/* Has the monitor judge and record @request. Returns whether it may go on. */
bool ask_about(const struct request_message *request);
void ask_to_count(const struct traffic_message *traffic);
