/* Copying an agent's account into the record, from the transcripts that the session writes. */
#pragma once

#include "agenttrace/policy/sensitive.h"
#include "tracer/transport/outbox.h"

/* It forks their reader, so call it before any thread starts or the recorder is confined. */
struct transcripts *transcripts_new(const struct session_info *session,
				    const struct sensitive_set *sensitive);

/* If @event writes a transcript, what is in that goes to @rows from now on. */
void transcripts_notice(struct transcripts *transcripts, const struct event *event,
			struct outbox *rows);
/* Returns once all that they hold now is in the rows. With @is_last, the reader has then ended. */
void transcripts_catch_up(struct transcripts *transcripts, bool is_last);
