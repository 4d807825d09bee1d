/*
 * A queue of messages with a thread that takes them away in batches, so that whoever adds one does
 * not wait for a socket or for SQLite. Nothing is dropped: a full outbox makes outbox_lock() wait.
 */
#pragma once

#include "tracer/transport/wire.h"

struct outbox;

/* Gets each batch, on the outbox's thread. The batch's descriptors are closed afterwards. */
typedef void outbox_sink(struct wire_batch *batch, void *data);

/* Returns NULL, with errno set, if the thread cannot start. A batch is due at @batch_bytes. */
struct outbox *outbox_new(outbox_sink *sink, void *data, size_t batch_bytes);

/* Adds a message without waiting for room, and takes over its descriptors. */
void outbox_put(struct outbox *outbox, enum message_type type, const void *message);
/* Has what is there go out now, and not when the batch is full or a tenth of a second old. */
void outbox_hurry(struct outbox *outbox);

/* Hurries, and waits until the sink has had it all. */
void outbox_drain(struct outbox *outbox);

/* Waits for room. No other thread's message comes between those added until the unlock. */
void outbox_lock(struct outbox *outbox);
void outbox_put_locked(struct outbox *outbox, enum message_type type, const void *message);
void outbox_unlock(struct outbox *outbox);

/* Returns our end of a new conversation, or -errno. The other end goes out at once. */
int outbox_start_conversation(struct outbox *outbox);
