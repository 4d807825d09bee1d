/* Having the recorder compare two versions of a file, so that the monitor parses neither. */
#pragma once

#include "tracer/monitor/session.h"

/* Fills in the descriptors of @message. A version that is NULL cannot be compared. */
struct review review_versions(const struct session *session, struct save_message message,
			      GBytes *before, GBytes *after);
