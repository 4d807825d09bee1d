#include "tracer/recorder/rows.h"

enum {
	BATCH_BYTES = 1 << 20,
};

struct rows {
	struct record_writer *writer;
	int channel;
};

static void answer_sync(const struct rows *rows, const struct sync_message *sync)
{
	struct sync_reply reply = { .closed = sync->closes };

	reply.failed = sync->closes ? record_finish(rows->writer, &reply.error)
				    : record_commit(rows->writer, &reply.error);
	send(sync->reply < 0 ? rows->channel : sync->reply, &reply, sizeof(reply), MSG_NOSIGNAL);
	if (sync->closes)
		_exit(0);
}

static void write_row(const struct rows *rows, enum message_type type, const void *message)
{
	struct record_writer *writer = rows->writer;
	const struct result_message *result = message;
	const struct started_message *started = message;
	const struct frame_message *frame = message;
	const struct ended_message *ended = message;
	const struct traffic_message *traffic = message;

	switch (type) {
	case MESSAGE_EVENT:
		record_add_event(writer, &((const struct event_message *)message)->event);
		break;
	case MESSAGE_RESULT:
		record_set_result(writer, result->seq, result->result);
		break;
	case MESSAGE_TRAFFIC:
		record_add_traffic(writer, traffic->seq, traffic->sent, traffic->received);
		break;
	case MESSAGE_PROCESS:
		record_add_process(writer, message);
		break;
	case MESSAGE_PROGRAM:
		record_add_program(writer, message);
		break;
	case MESSAGE_STARTED:
		record_set_started(writer, started->program, started->state);
		break;
	case MESSAGE_FINDING:
		record_add_finding(writer, message);
		break;
	case MESSAGE_EVIDENCE:
		record_add_evidence(writer, message);
		break;
	case MESSAGE_FRAME:
		record_add_frame(writer, frame->finding, &frame->frame);
		break;
	case MESSAGE_CHANGE:
		record_add_change(writer, message);
		break;
	case MESSAGE_ACCOUNT:
		record_add_account(writer, message);
		break;
	case MESSAGE_ENDED:
		record_set_ended(writer, ended->time, ended->status);
		break;
	case MESSAGE_SYNC:
		answer_sync(rows, message);
		break;
	default:
		break;
	}
}

/* A failure stays with the writer, and the next sync reports it. */
static void write_batch(struct wire_batch *batch, void *data)
{
	const struct rows *rows = data;
	AUTO_READER struct wire_reader reader = wire_reader_of(batch);
	enum message_type type;

	for (void *message; (message = wire_read(&reader, &type));) {
		write_row(rows, type, message);
		wire_close_fds(type, message);
	}
	record_commit(rows->writer, &(struct error){ 0 });
}

struct outbox *rows_start(struct record_writer *writer, int channel)
{
	return outbox_new(write_batch,
			  g_memdup2(&(struct rows){ writer, channel }, sizeof(struct rows)),
			  BATCH_BYTES);
}
