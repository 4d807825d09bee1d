/* The messages of sendto, sendmsg, sendmmsg and their receiving kin, in the caller's memory. */
#pragma once

#include "tracer/decode/call.h"

/* All return -errno on failure. */
int message_read_address(const struct request *req, uint64_t address, uint64_t length,
			 struct endpoint *ret);
unsigned message_count(const struct request *req);
int message_read_destination(const struct request *req, unsigned index, struct endpoint *ret);

/*
 * Sends the call's messages on req->net.socket to @to, from our own copy, and sets the answer. It
 * stops before the first message that is not addressed like the first one.
 */
void message_send(struct request *req, const struct endpoint *to);

/*
 * Receives one datagram on req->net.socket for the caller, and sets the answer. @disguise may
 * change the source that the caller is told.
 */
void message_receive(struct request *req, int flags,
		     void (*disguise)(struct request *req, struct endpoint *source));
