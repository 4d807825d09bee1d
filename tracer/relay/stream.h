/*
 * What passes in one connection, with no I/O. It holds each TLS hello and each HTTP request back
 * until the host that it names is allowed. Other protocols pass unread, but not to a proxy.
 */
#pragma once

#include "tracer/transport/messages.h"

typedef bool stream_asker(const struct request_message *request, void *data);

/* It borrows the array of struct credential. */
struct stream *stream_new(const struct flow_message *flow, const GPtrArray *credentials,
			  stream_asker *ask, void *data);
void stream_free(struct stream *stream);

enum stream_state {
	STREAM_GOES_ON,
	STREAM_WAITS,	 /* for the server's answer, before it can take more from the client */
	STREAM_REFUSED,	 /* nothing more may pass; the client is to get @reply */
	STREAM_ENDS_TLS, /* @in has the hello, for the host that has a credential */
};

/* Each moves what may pass from @in to @out. */
enum stream_state stream_from_client(struct stream *stream, GByteArray *in, GByteArray *out,
				     GByteArray *reply);
void stream_from_server(struct stream *stream, GByteArray *in, GByteArray *out);
/* The same for what is left once that side has ended. */
enum stream_state stream_end_client(struct stream *stream, GByteArray *in, GByteArray *out,
				    GByteArray *reply);
void stream_end_server(struct stream *stream, GByteArray *in, GByteArray *out);

/* The host that was last allowed, or NULL. */
const char *stream_host(const struct stream *stream);
/* Whether all bytes pass as they are from now on. */
bool stream_is_opaque(const struct stream *stream);
/* Has the monitor record a failure with that host. */
void stream_report(struct stream *stream, enum request_kind kind, const char *why);
