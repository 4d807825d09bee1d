#include "tracer/recorder/transcripts.h"

#include <stdatomic.h>
#include <sys/wait.h>

#include "agenttrace/common/confine.h"
#include "tracer/recorder/transcript_reader.h"

enum {
	MOST_TRANSCRIPTS = 1000,
	LOOK_MICROSECONDS = 200000,
	/* For the reader's next message. A file system may hang, and the record must be closed. */
	PATIENCE_SECONDS = 3,
	LAST_SECONDS = 5, /* for all that is left when the session has ended */
};

struct transcripts {
	const struct sensitive_set *sensitive;
	GHashTable *known; /* their paths */
	GAsyncQueue *news; /* struct transcript_message, for the reader */
	struct outbox *rows;
	pid_t pid;

	atomic_int_least64_t deadline;

	GMutex turn;
	struct wire_reader reader; /* its socket is -1 once the reader is no longer asked */
};

struct transcripts *transcripts_new(const struct session_info *session,
				    const struct sensitive_set *sensitive)
{
	struct transcripts *transcripts = g_new0(struct transcripts, 1);
	int pair[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ? -1 : fork();

	if (pid == 0) {
		confine_close_others(&pair[1], 1);
		transcript_reader_main(pair[1], session, sensitive);
	}
	close_fd(&pair[1]);
	setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ PATIENCE_SECONDS },
		   sizeof(struct timeval));
	*transcripts =
		(struct transcripts){ sensitive,	   string_table_new(NULL),
				      g_async_queue_new(), .pid = pid,
				      G_MAXINT64,	   .reader = wire_reader_new(pair[0]) };
	return transcripts;
}

/* Returns whether the reader got to the end. */
static bool take_turn(struct transcripts *transcripts, bool is_last)
{
	AUTO_BATCH struct wire_batch batch = wire_batch_new();
	enum message_type type;

	for (void *news; (news = g_async_queue_try_pop(transcripts->news)); g_free(news))
		wire_encode(&batch, MESSAGE_TRANSCRIPT, news);
	wire_encode(&batch, MESSAGE_SYNC, &(struct sync_message){ -1, is_last });
	if (wire_send_batch(transcripts->reader.socket, &batch) < 0)
		return false;
	for (void *message; g_get_monotonic_time() < transcripts->deadline &&
			    (message = wire_read(&transcripts->reader, &type));) {
		if (type == MESSAGE_ACCOUNT)
			outbox_put(transcripts->rows, type, message);
		else if (type != MESSAGE_BUSY)
			return type == MESSAGE_SYNC;
	}
	return false;
}

static void catch_up(struct transcripts *transcripts, bool is_last)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transcripts->turn);
	int *socket = &transcripts->reader.socket;

	if (*socket < 0)
		return;
	if (transcripts->rows && !take_turn(transcripts, is_last)) {
		outbox_put(transcripts->rows, MESSAGE_ACCOUNT,
			   &(struct account_row){ ACCOUNT_LOST, g_get_real_time(), .status = -1 });
		close_fd(socket);
	} else if (is_last) {
		close_fd(socket);
		waitpid(transcripts->pid, NULL, 0);
	}
}

void transcripts_catch_up(struct transcripts *transcripts, bool is_last)
{
	transcripts->deadline = g_get_monotonic_time() + LAST_SECONDS * G_TIME_SPAN_SECOND;
	catch_up(transcripts, is_last);
	transcripts->deadline = G_MAXINT64;
}

static void *keep_up(void *transcripts)
{
	for (;; g_usleep(LOOK_MICROSECONDS))
		catch_up(transcripts, false);
	return NULL;
}

void transcripts_notice(struct transcripts *transcripts, const struct event *event,
			struct outbox *rows)
{
	const char *path = event->new_path ?: event->path;

	if ((event->op != OP_WRITE && event->op != OP_CREATE && event->op != OP_RENAME) || !path ||
	    !event_succeeded(event) ||
	    !sensitive_find(transcripts->sensitive, SENSITIVE_TRANSCRIPT, path) ||
	    g_hash_table_size(transcripts->known) >= MOST_TRANSCRIPTS ||
	    g_hash_table_contains(transcripts->known, path))
		return;

	struct transcript_message news = { g_strdup(path), event->program };

	g_hash_table_add(transcripts->known, (char *)news.path);
	g_async_queue_push(transcripts->news, g_memdup2(&news, sizeof(news)));
	if (transcripts->rows)
		return;
	transcripts->rows = rows;

	GThread *thread = g_thread_try_new("transcripts", keep_up, transcripts, NULL);

	if (thread)
		g_thread_unref(thread);
}
