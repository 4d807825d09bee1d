#include "tracer/transport/outbox.h"

#include <pthread.h>

enum {
	BATCH_MICROSECONDS = 100000,
	MOST_WAITING_BYTES = 2 << 20,
};

struct outbox {
	outbox_sink *sink;
	void *data;
	size_t batch_bytes;

	GMutex lock;
	GCond filled;
	GCond emptied;
	struct wire_batch filling;
	bool is_due;
	bool is_carrying;
};

/* Waits until a batch is due, and swaps it for @empty. */
static struct wire_batch take_batch(struct outbox *outbox, struct wire_batch empty)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);

	outbox->is_carrying = false;
	g_cond_broadcast(&outbox->emptied);
	while (!outbox->filling.bytes->len)
		g_cond_wait(&outbox->filled, &outbox->lock);

	int64_t due = g_get_monotonic_time() + BATCH_MICROSECONDS;

	while (!outbox->is_due && g_cond_wait_until(&outbox->filled, &outbox->lock, due))
		;

	struct wire_batch full = outbox->filling;

	outbox->filling = empty;
	outbox->is_due = false;
	outbox->is_carrying = true;
	g_cond_broadcast(&outbox->emptied);
	return full;
}

static void *carry_batches(void *data)
{
	struct outbox *outbox = data;

	for (struct wire_batch batch = wire_batch_new();;) {
		batch = take_batch(outbox, batch);
		outbox->sink(&batch, outbox->data);
		for (guint i = 0; i < batch.fds->len; i++)
			close(g_array_index(batch.fds, int, i));
		g_array_set_size(batch.fds, 0);
		g_byte_array_set_size(batch.bytes, 0);
	}
	return NULL;
}

struct outbox *outbox_new(outbox_sink *sink, void *data, size_t batch_bytes)
{
	struct outbox *outbox = g_new0(struct outbox, 1);
	pthread_t thread;

	*outbox = (struct outbox){ sink, data, batch_bytes, .filling = wire_batch_new() };
	errno = pthread_create(&thread, NULL, carry_batches, outbox);
	return errno ? NULL : outbox;
}

static void make_due(struct outbox *outbox)
{
	if (!outbox->is_due)
		g_cond_signal(&outbox->filled);
	outbox->is_due = true;
}

void outbox_put_locked(struct outbox *outbox, enum message_type type, const void *message)
{
	if (!outbox->filling.bytes->len)
		g_cond_signal(&outbox->filled);
	wire_encode(&outbox->filling, type, message);
	if (outbox->filling.bytes->len >= outbox->batch_bytes)
		make_due(outbox);
}

void outbox_put(struct outbox *outbox, enum message_type type, const void *message)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);

	outbox_put_locked(outbox, type, message);
}

void outbox_hurry(struct outbox *outbox)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);

	make_due(outbox);
}

void outbox_drain(struct outbox *outbox)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);

	make_due(outbox);
	while (outbox->filling.bytes->len || outbox->is_carrying)
		g_cond_wait(&outbox->emptied, &outbox->lock);
}

void outbox_lock(struct outbox *outbox)
{
	g_mutex_lock(&outbox->lock);
	while (outbox->filling.bytes->len > MOST_WAITING_BYTES)
		g_cond_wait(&outbox->emptied, &outbox->lock);
}

void outbox_unlock(struct outbox *outbox)
{
	g_mutex_unlock(&outbox->lock);
}

int outbox_start_conversation(struct outbox *outbox)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	outbox_put(outbox, MESSAGE_CONVERSATION, &(struct conversation_message){ pair[1] });
	outbox_hurry(outbox);
	return pair[0];
}
