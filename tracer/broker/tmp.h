/* Noting which entries of /tmp the session makes and removes, for $SCRATCH. */
#pragma once

#include "tracer/broker/job.h"

/* Call this before the broker acts. Returns -1, or a descriptor to close after the next. */
int tmp_prepare(const struct job *job);
void tmp_note_result(const struct job *job);
