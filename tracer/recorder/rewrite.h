/* Making the copies that a session gets in place of some files. */
#pragma once

#include "tracer/transport/messages.h"

struct rewriter;

/* It reads the user's settings, so make it before the recorder is confined. */
struct rewriter *rewriter_new(const struct session_message *session, const GPtrArray *credentials);
/* Any thread may call it. */
enum copy_result rewriter_copy(const struct rewriter *rewriter, const struct copy_message *message);
