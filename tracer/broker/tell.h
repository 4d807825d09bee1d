/*
 * Telling the agent. All that it sees of a refusal is "Permission denied", so when a process that
 * was refused exits with a failure, a line is added to its stderr. The recorder words it.
 *
 * A limit that is hit is told too. A process that the kernel kills makes no last call, so under
 * limits we hold each stderr from the first exec that has it, and write when that process ends.
 */
#pragma once

#include "tracer/broker/job.h"

struct teller *teller_new(const struct setup_message *setup);
/* Call it under limits, while the caller waits at an exec. */
void teller_note_exec(struct teller *teller, const struct caller *caller);
/* Call it while the refused caller still waits. */
void teller_note_refusal(struct teller *teller, const struct caller *caller);
/* Writes the line for the last refusal of @process to @stream, if it has not had that yet. */
void teller_tell(const struct broker *broker, int64_t process, int stream);
