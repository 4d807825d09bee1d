/*
 * Holding $SCRATCH. The matcher goes by what a name stands for at one moment, and in a shared
 * directory other programs change that at any time. So what it allows is tied here to the file
 * itself.
 */
#pragma once

#include "tracer/decode/call.h"

/* The files that the session has deleted there, or made without a name, and may still have open. */
struct orphans {
	GHashTable *recent;
	GHashTable *older;
};

/*
 * Returns @decision, or one of no rule if only $SCRATCH allows @place and it is not the session's
 * own. If @place is one of the request's two, the broker will then act on nothing else.
 */
struct decision scratch_confirm(struct request *req, const struct resolved_path *place,
				struct decision decision);

/* Call this before the broker acts. Returns -1, or a descriptor to close after the next. */
int scratch_prepare(const struct request *req);
/* Call this after the broker has acted, or before a dry run's answer. */
void scratch_note_result(const struct request *req);
