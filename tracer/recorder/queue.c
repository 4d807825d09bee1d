#include "tracer/recorder/queue.h"

#include <pthread.h>

#include "agenttrace/policy/secrets.h"

enum {
	BATCH_BYTES = 1 << 20, /* the writer is woken at this size, and we wait at four times it */
	BATCH_MICROSECONDS = 200000,
};

struct row {
	enum {
		ROW_EVENT,
		ROW_PROCESS,
		ROW_PROGRAM,
		ROW_FINDING,
		ROW_STEP,
		ROW_FRAME,
		ROW_CHANGE,
		ROW_STARTED,
		ROW_ENDED,
	} kind;
	union {
		struct event event;
		struct process_row process;
		struct program_row program;
		struct finding_row finding;
		struct step_row step;
		struct change_row change;
		struct {
			int64_t finding;
			struct frame frame;
		} stack;
		struct {
			int64_t time;
			int status;
		} ended;
	};
};

struct batch {
	GArray *rows;
	GStringChunk *strings;
	size_t bytes;
};

struct queue {
	const char *path;
	const struct session_info *info;
	struct record_writer *writer;
	int64_t last_seq;

	GMutex lock;
	GCond changed;
	struct batch filling;
	bool writing;
	bool hurry;
	int failed;
	struct error failure;
};

static struct batch batch_new(void)
{
	return (struct batch){ g_array_new(FALSE, FALSE, sizeof(struct row)),
			       g_string_chunk_new(1 << 16) };
}

static void write_row(struct record_writer *writer, struct row *row)
{
	switch (row->kind) {
	case ROW_EVENT:
		record_add_event(writer, &row->event);
		break;
	case ROW_PROCESS:
		record_add_process(writer, &row->process);
		break;
	case ROW_PROGRAM:
		record_add_program(writer, &row->program);
		g_strfreev((char **)row->program.argv);
		break;
	case ROW_FINDING:
		record_add_finding(writer, &row->finding);
		break;
	case ROW_STEP:
		record_add_step(writer, &row->step);
		break;
	case ROW_FRAME:
		record_add_frame(writer, row->stack.finding, &row->stack.frame);
		break;
	case ROW_CHANGE:
		record_add_change(writer, &row->change);
		break;
	case ROW_STARTED:
		record_set_started(writer, row->program.id, row->program.state);
		break;
	case ROW_ENDED:
		record_set_ended(writer, row->ended.time, row->ended.status);
		break;
	}
}

/* Waits until a batch is due, and swaps it for @empty. */
static struct batch take_batch(struct queue *queue, struct batch empty)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);

	queue->writing = false;
	g_cond_broadcast(&queue->changed);
	while (!queue->filling.bytes)
		g_cond_wait(&queue->changed, &queue->lock);

	int64_t due = g_get_monotonic_time() + BATCH_MICROSECONDS;

	while (!queue->hurry && g_cond_wait_until(&queue->changed, &queue->lock, due))
		;

	struct batch full = queue->filling;

	queue->filling = empty;
	queue->hurry = false;
	queue->writing = true;
	g_cond_broadcast(&queue->changed);
	return full;
}

static void *write_batches(void *data)
{
	struct queue *queue = data;

	queue->failed = record_create(queue->path, queue->info, secrets_mask, &queue->writer,
				      &queue->failure);
	for (struct batch batch = batch_new();;) {
		batch = take_batch(queue, batch);
		for (guint i = 0; i < batch.rows->len; i++)
			write_row(queue->writer, &g_array_index(batch.rows, struct row, i));
		queue->failed = record_commit(queue->writer, &queue->failure);
		g_array_set_size(batch.rows, 0);
		g_string_chunk_clear(batch.strings);
		batch.bytes = 0;
	}
	return NULL;
}

int queue_start(const char *path, const struct session_info *info, struct queue **ret,
		struct error *err)
{
	pthread_t thread;

	*ret = g_new0(struct queue, 1);
	**ret = (struct queue){ path, info, .filling = batch_new(), .writing = true };

	int r = -pthread_create(&thread, NULL, write_batches, *ret);

	return r < 0 ? error_errno(err, r, "cannot start the record's thread") : 0;
}

static void hurry(struct queue *queue)
{
	queue->hurry = true;
	g_cond_broadcast(&queue->changed);
}

/* Adds @row, after pointing each of its @strings at a copy. */
static void push(struct queue *queue, struct row *row, const char **const *strings, size_t extra)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
	struct batch *batch = &queue->filling;

	while (batch->bytes > 4 * (size_t)BATCH_BYTES)
		g_cond_wait(&queue->changed, &queue->lock);
	if (!batch->bytes)
		g_cond_broadcast(&queue->changed);
	for (; strings && *strings; strings++) {
		if (!**strings)
			continue;

		size_t length = strlen(**strings);

		**strings = g_string_chunk_insert_len(batch->strings, **strings, (gssize)length);
		batch->bytes += length;
	}
	g_array_append_val(batch->rows, *row);
	batch->bytes += sizeof(*row) + extra;
	if (batch->bytes > BATCH_BYTES && !queue->hurry)
		hurry(queue);
}

void queue_event(struct queue *queue, struct event *event)
{
	event->seq = ++queue->last_seq;
	event->time = event->time ?: g_get_real_time();

	struct row row = { ROW_EVENT, .event = *event };
	struct event *e = &row.event;
	const char **strings[] = { &e->path,	     &e->raw_path, &e->new_path, &e->links,
				   &e->addr,	     &e->host,	   &e->detail,	 &e->missing.path,
				   &e->missing.host, &e->reason,   NULL };

	push(queue, &row, strings, 0);
}

void queue_process(struct queue *queue, const struct process_row *process)
{
	push(queue, &(struct row){ ROW_PROCESS, .process = *process }, NULL, 0);
}

void queue_program(struct queue *queue, const struct program_row *program)
{
	struct row row = { ROW_PROGRAM, .program = *program };
	const char **strings[] = { &row.program.exe, &row.program.name, NULL };
	size_t size = 0;

	for (char *const *word = program->argv; *word; word++)
		size += strlen(*word) + 4 * sizeof(word);
	row.program.argv = g_strdupv((char **)program->argv);
	push(queue, &row, strings, size);
}

void queue_finding(struct queue *queue, const struct finding_row *finding)
{
	struct row row = { ROW_FINDING, .finding = *finding };

	push(queue, &row, (const char **[]){ &row.finding.summary, &row.finding.no_stack, NULL },
	     0);
}

void queue_step(struct queue *queue, const struct step_row *step)
{
	struct row row = { ROW_STEP, .step = *step };

	push(queue, &row, (const char **[]){ &row.step.note, NULL }, 0);
}

void queue_frame(struct queue *queue, int64_t finding, const struct frame *frame)
{
	struct row row = { ROW_FRAME, .stack = { finding, *frame } };

	push(queue, &row,
	     (const char **[]){ &row.stack.frame.function, &row.stack.frame.module, NULL }, 0);
}

void queue_change(struct queue *queue, const struct change_row *change)
{
	struct row row = { ROW_CHANGE, .change = *change };

	push(queue, &row,
	     (const char **[]){ &row.change.path, (const char **)&row.change.state.target,
				&row.change.why_not, NULL },
	     0);
}

void queue_started(struct queue *queue, int64_t program, enum start_state state)
{
	push(queue, &(struct row){ ROW_STARTED, .program = { .id = program, .state = state } },
	     NULL, 0);
}

void queue_ended(struct queue *queue, int status)
{
	push(queue, &(struct row){ ROW_ENDED, .ended = { g_get_real_time(), status } }, NULL, 0);
}

int queue_flush(struct queue *queue, struct error *err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);

	if (queue->filling.bytes)
		hurry(queue);
	while (queue->filling.bytes || queue->writing)
		g_cond_wait(&queue->changed, &queue->lock);
	if (queue->failed)
		*err = queue->failure;
	return queue->failed;
}

int queue_finish(struct queue *queue, struct error *err)
{
	queue_flush(queue, err);
	return record_finish(g_steal_pointer(&queue->writer), err);
}
