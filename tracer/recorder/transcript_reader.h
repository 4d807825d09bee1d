/*
 * The process that reads transcripts. They are the session's bytes, so it can read nothing but the
 * agents' folders of them, can write no file, and has no network.
 */
#pragma once

#include "agenttrace/policy/sensitive.h"
#include "agenttrace/schema/event.h"

G_NORETURN void transcript_reader_main(int channel, const struct session_info *session,
				       const struct sensitive_set *sensitive);
