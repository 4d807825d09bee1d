/* The messages of sendto, sendmsg, sendmmsg and their receiving kin, in the caller's memory. */
#pragma once

#include "tracer/decode/call.h"

/* The fields of struct msghdr, each one word wide; struct mmsghdr adds the last. */
enum msghdr_field {
	NAME,
	NAME_LENGTH,
	VECTOR,
	VECTOR_LENGTH,
	CONTROL,
	CONTROL_LENGTH,
	MESSAGE_FLAGS,
	BYTES_SENT,
	FIELD_COUNT,
};

/* Where a message's data lies. */
struct payload {
	uint64_t fields[FIELD_COUNT];
	uint64_t (*pieces)[2]; /* address and length */
	size_t size;
};

void payload_clear(struct payload *payload);
#define AUTO_PAYLOAD __attribute__((cleanup(payload_clear)))

/* False for sendto and recvfrom, which have those fields in registers. */
static inline bool msghdr_is_given(const struct call *call)
{
	return call->spec->form != FORM_PLAIN;
}

unsigned msghdr_count(const struct call *call);
uint64_t msghdr_field_address(const struct call *call, unsigned index, enum msghdr_field field);

/* These return -errno on failure. */
int msghdr_read_address(const struct call *call, uint64_t address, uint64_t length,
			struct endpoint *ret);
int msghdr_read_destination(const struct call *call, unsigned index, struct endpoint *ret);
int msghdr_read_payload(const struct call *call, unsigned index, struct payload *ret);
/* Copies @size bytes between @buffer and the payload from @offset on. */
int payload_copy(const struct call *call, const struct payload *payload, size_t offset,
		 char *buffer, size_t size, bool to_caller);
