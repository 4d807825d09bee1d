/* Gathering what the recorder's rules need and cannot look up: it has no access to the command. */
#pragma once

#include "tracer/monitor/describe.h"
#include "tracer/monitor/session.h"

/* Adds the facts to a description that has its event. */
void facts_gather(const struct session *session, const struct call *call,
		  const struct verdict *verdict, struct description *description);
/* The file whose code an exec is for: the program, or what a loader run directly will load. */
const struct resolved_path *facts_program_file(const struct call *call, const struct facts *facts);
