/* Writing rows to the record on a thread of its own, so that SQLite never delays a preview. */
#pragma once

#include "agenttrace/schema/record.h"
#include "tracer/transport/outbox.h"

/*
 * The outbox whose messages become @writer's rows. A sync message that has no socket of its own is
 * answered on @channel, and one that closes the record ends the process. NULL on failure.
 */
struct outbox *rows_start(struct record_writer *writer, int channel);
