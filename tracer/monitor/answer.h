/* The last step of a call: waking its caller, and queueing its event for the recorder. */
#pragma once

#include "tracer/broker/job.h"
#include "tracer/transport/outbox.h"

/*
 * Sends the job's answer, after finishing the job if it blocks. Returns false if the caller had
 * gone and nothing was done for it. No event is made then, as what we read may be someone else's.
 */
bool answer_and_record(struct outbox *outbox, struct job *job, struct event_message *message);
