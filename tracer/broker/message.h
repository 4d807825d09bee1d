/* Sending the messages of sendto, sendmsg and sendmmsg for the caller. */
#pragma once

#include "tracer/broker/job.h"

/*
 * Sends them on job->socket to job->send_to, from our own copy, and sets the answer. It stops
 * before the first message that is not addressed like the one that was judged.
 */
void message_send(struct job *job);
