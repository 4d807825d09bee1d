#include "tracer/decode/msghdr.h"

#include <limits.h>

#include "tracer/tracee/memory.h"

void payload_clear(struct payload *payload)
{
	g_clear_pointer(&payload->pieces, g_free);
}

uint64_t msghdr_field_address(const struct call *call, unsigned index, enum msghdr_field field)
{
	return call->args[1] + ((uint64_t)index * FIELD_COUNT + field) * call->caller.word_size;
}

static int read_header(const struct call *call, unsigned index, uint64_t fields[FIELD_COUNT])
{
	if (msghdr_is_given(call))
		return tracee_read_words(&call->caller, msghdr_field_address(call, index, NAME),
					 fields, BYTES_SENT);
	fields[NAME] = call->args[4];
	fields[NAME_LENGTH] = call->args[5];
	fields[VECTOR_LENGTH] = 1;
	return 0;
}

int msghdr_read_address(const struct call *call, uint64_t address, uint64_t length,
			struct endpoint *ret)
{
	*ret = (struct endpoint){ .length = (socklen_t)length };
	if (ret->length > sizeof(ret->raw)) {
		ret->length = 0;
		return -EINVAL;
	}

	int r = ret->length ? tracee_read(call->caller.tid, address, &ret->raw, ret->length) : 0;

	endpoint_parse(ret);
	return r;
}

unsigned msghdr_count(const struct call *call)
{
	return call->spec->form == FORM_MESSAGES ? MIN((unsigned)call->args[2], IOV_MAX) : 1;
}

int msghdr_read_destination(const struct call *call, unsigned index, struct endpoint *ret)
{
	uint64_t fields[FIELD_COUNT] = { 0 };
	int r = index < msghdr_count(call) ? read_header(call, index, fields) : 0;
	int length = fields[NAME] ? (int)fields[NAME_LENGTH] : 0;

	if (msghdr_is_given(call))
		length = MIN(length, (int)sizeof(ret->raw));
	return r ?: msghdr_read_address(call, fields[NAME], (unsigned)length, ret);
}

int msghdr_read_payload(const struct call *call, unsigned index, struct payload *payload)
{
	int r = read_header(call, index, payload->fields);
	size_t count = payload->fields[VECTOR_LENGTH];

	if (r < 0 || count > IOV_MAX)
		return r ?: -EMSGSIZE;
	payload->pieces = g_malloc0_n(count + 1, sizeof(*payload->pieces));
	payload->pieces[0][0] = call->args[1];
	payload->pieces[0][1] = msghdr_is_given(call) ? 0 : MIN(call->args[2], INT_MAX);
	if (msghdr_is_given(call) && count)
		r = tracee_read_words(&call->caller, payload->fields[VECTOR], *payload->pieces,
				      2 * count);
	for (size_t i = 0; r == 0 && i < count; i++) {
		if (payload->pieces[i][1] > SSIZE_MAX)
			return -EINVAL;
		payload->size = MIN(payload->size + payload->pieces[i][1], INT_MAX);
	}
	return r;
}

int payload_copy(const struct call *call, const struct payload *payload, size_t offset,
		 char *buffer, size_t size, bool to_caller)
{
	for (size_t i = 0; size; i++) {
		uint64_t address = payload->pieces[i][0], length = payload->pieces[i][1];
		size_t skipped = MIN(offset, length), taken = MIN(size, length - skipped);
		int r = 0;

		if (taken)
			r = to_caller ? tracee_write(call->caller.tid, address + skipped, buffer,
						     taken)
				      : tracee_read(call->caller.tid, address + skipped, buffer,
						    taken);
		if (r < 0)
			return r;
		offset -= skipped;
		buffer += taken;
		size -= taken;
	}
	return 0;
}
