/* The one table of what becomes of each action. An action without a row is refused. */
#pragma once

#include "tracer/broker/broker.h"
#include "tracer/decode/decode.h"
#include "tracer/judge/judge.h"

struct action_row {
	decode_function *decode;
	judge_function *judge;
	broker_function *enforce; /* acts on an allowed call under `run` */
	broker_function *watch;	  /* acts on any call in the other modes */
};

extern const struct action_row action_table[ACT_COUNT];
