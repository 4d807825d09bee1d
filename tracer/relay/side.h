/* One of a connection's two sockets, with TLS or without. No call here waits, but the handshake. */
#pragma once

#include "tracer/relay/tls.h"

struct side {
	int fd;
	SSL *ssl;
	GByteArray *in;	 /* read, and not yet passed on */
	GByteArray *out; /* to be written */
	size_t written;	 /* of that */
	size_t gulp;	 /* how much to read at once */
	short wants;	 /* poll events, as the last calls found */
	int64_t bytes_in, bytes_out;

	bool has_ended;
	bool was_reset; /* or cut off without TLS's last word */
	bool is_shut;	/* for writing, by us or by a failure */
	bool has_failed;
};

/* Takes over @fd. */
struct side side_new(int fd);
void side_clear(struct side *side);

/* Each returns whether anything happened. */
bool side_read(struct side *side);
bool side_write(struct side *side);
/* Ends what we send, in the way that the other side ended. */
bool side_shut(struct side *side, bool abruptly);

/* Takes over @ssl, and gives it what has been read. Returns why it failed, or NULL. */
const char *side_shake_hands(struct side *side, SSL *ssl, int interrupter);
