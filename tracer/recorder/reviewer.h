/* Judging new content of files that run later, for the monitor. Any thread may ask. */
#pragma once

#include "tracer/recorder/findings.h"

/* Reads the user's templates, so call it before the recorder is confined. Borrows both. */
struct reviewer *reviewer_new(const struct session_message *session,
			      const struct sensitive_set *sensitive);

/* What is found at the session's end goes to @findings. */
struct review reviewer_review(struct reviewer *reviewer, const struct save_message *save,
			      struct findings *findings);
