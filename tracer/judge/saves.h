/* How a file that runs later may yet be changed: by a step that its guards let pass. */
#pragma once

#include "agenttrace/policy/decide.h"
#include "tracer/decode/call.h"

struct own_objects;

/* Whether @call, as far as it concerns @place, can be taken as @step. @own may be NULL. */
bool call_can_be(const struct call *call, const struct resolved_path *place, enum save_step step,
		 struct own_objects *own);

/* decide(), with a guard on the request's path if @part calls for one. */
struct decision decide_with_part(const struct policy *policy, struct request request,
				 struct part part);

/* What such a part is, for messages. */
const char *part_what(enum part_kind kind);
