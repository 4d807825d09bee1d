/*
 * How our processes talk to each other. A message is one of the structs in messages.h, followed by
 * the strings that it points to. Its descriptors travel beside it, as SCM_RIGHTS.
 */
#pragma once

#include "tracer/transport/messages.h"

/* Messages that have been encoded and not yet sent. */
struct wire_batch {
	GByteArray *bytes;
	GArray *fds; /* borrowed from the messages */
};

struct wire_batch wire_batch_new(void);
void wire_batch_clear(struct wire_batch *batch);
void wire_encode(struct wire_batch *batch, enum message_type type, const void *message);
/* These two write to a socket, and return -errno on failure. They close no descriptor. */
int wire_send_batch(int socket, const struct wire_batch *batch);
int wire_send(int socket, enum message_type type, const void *message);

/* Returns a memfd with a batch that has no descriptors, or -errno. */
int wire_batch_to_file(const struct wire_batch *batch);
#define AUTO_BATCH __attribute__((cleanup(wire_batch_clear)))

struct wire_reader {
	int socket;	   /* borrowed; -1 if bytes has all that there is */
	GByteArray *bytes; /* received */
	size_t at;	   /* where the next message starts in them */
	GArray *fds;	   /* received, and not yet part of a message */
	GPtrArray *list;   /* the last message's list of strings */
};

struct wire_reader wire_reader_new(int socket);
/* Reads @batch in place, which spoils its bytes, and takes over its descriptors. */
struct wire_reader wire_reader_of(struct wire_batch *batch);
/* Reads such a file whole, so that its messages last as long as the reader. It may be -1. */
struct wire_reader wire_reader_of_file(int fd);
void wire_reader_clear(struct wire_reader *reader);
#define AUTO_READER __attribute__((cleanup(wire_reader_clear)))

/*
 * Waits for a message. Returns NULL at the end, or if the bytes are malformed. The message lasts
 * until the next read, and its descriptors become the caller's: one that was lost is -1.
 */
void *wire_read(struct wire_reader *reader, enum message_type *ret_type);
/* The same, but a message of another type also gives NULL. */
void *wire_expect(struct wire_reader *reader, enum message_type type);
/* Closes the descriptors of a message that was read. */
void wire_close_fds(enum message_type type, void *message);

/* The struct credentials in such a file, which last for good. */
GPtrArray *wire_read_credentials(int fd);
