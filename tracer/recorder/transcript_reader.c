#include "tracer/recorder/transcript_reader.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "tracer/recorder/account.h"
#include "tracer/transport/wire.h"

enum {
	CHUNK_BYTES = 1 << 20,
	LONGEST_LINE = 32 << 20, /* one with a picture in it; a longer one is passed over */
	LONGEST_SECONDS = 10,	 /* for one chunk, or one database */
	/* A row's time is taken before the row is written. */
	OVERLAP_MICROSECONDS = 5 * G_USEC_PER_SEC,
};

static const struct allowed_call calls[] = {
	ALLOW(recvmsg),	 ALLOW(sendmsg), ALLOW(sendto),	   ALLOW(openat),
	ALLOW(openat2),	 ALLOW(fcntl),	 ALLOW(access),	   ALLOW(faccessat),
	ALLOW(readlink), ALLOW(alarm),	 ALLOW(setitimer),
};

struct transcript {
	char *path;
	bool is_database;
	struct account *account;
	off_t offset;	/* up to which it has been read */
	GString *start; /* of a line whose end has yet to be written */
	int64_t since;	/* of a database: rows that were changed before then have been read */
};

static void send_row(const struct account_row *row, void *channel)
{
	wire_send(*(int *)channel, MESSAGE_ACCOUNT, row);
}

static void read_chunk(struct transcript *transcript, const char *at, const char *end)
{
	GString *line = transcript->start;

	while (at < end) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));

		if (line->len < LONGEST_LINE)
			g_string_append_len(line, at, (newline ?: end) - at);
		if (!newline)
			return;
		account_read_line(transcript->account, line->str);
		g_string_truncate(line, 0);
		at = newline + 1;
	}
}

static void read_lines(struct transcript *transcript, int channel)
{
	AUTO_CLOSE int fd =
		open_without_symlinks(AT_FDCWD, transcript->path, O_RDONLY | O_NONBLOCK, 0, 0);
	g_autofree char *chunk = g_malloc(CHUNK_BYTES);
	struct stat st;

	if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
		return;
	/* It has been written anew. What we have sent is not sent again. */
	if (st.st_size < transcript->offset) {
		transcript->offset = 0;
		g_string_truncate(transcript->start, 0);
	}
	for (ssize_t size; transcript->offset < st.st_size &&
			   (size = pread(fd, chunk, CHUNK_BYTES, transcript->offset)) > 0;
	     transcript->offset += size) {
		alarm(LONGEST_SECONDS);
		read_chunk(transcript, chunk, chunk + size);
		if (wire_send(channel, MESSAGE_BUSY, &(uint64_t){ 0 }) < 0)
			_exit(0);
	}
}

static bool has_changed_since(const char *path, int64_t time)
{
	struct stat st;

	return stat(path, &st) == 0 && time_of(&st.st_mtim) >= time;
}

static bool read_database(struct transcript *transcript)
{
	g_autofree char *log = g_strconcat(transcript->path, "-wal", NULL);
	int64_t now = g_get_real_time();

	alarm(LONGEST_SECONDS);
	if (!has_changed_since(transcript->path, transcript->since) &&
	    !has_changed_since(log, transcript->since))
		return true;
	if (!account_read_database(transcript->account, transcript->path, has_changed_since(log, 0),
				   transcript->since))
		return false;
	transcript->since = now - OVERLAP_MICROSECONDS;
	return true;
}

static void read_all(const GPtrArray *transcripts, int channel, bool is_last)
{
	FOR_EACH_PTR(struct transcript, transcript, transcripts) {
		if (!transcript->is_database)
			read_lines(transcript, channel);
		else if (!read_database(transcript) && is_last)
			send_row(&(struct account_row){ ACCOUNT_LOST, g_get_real_time(),
							.status = -1 },
				 &channel);
	}
	wire_send(channel, MESSAGE_SYNC, &(struct sync_message){ -1 });
}

static void add_folder(const struct sensitive *row, const char *glob, void *folders)
{
	if (row->kind != SENSITIVE_TRANSCRIPT)
		return;

	const char *rest;
	char *base = glob_base(glob, &rest);

	if (!*rest)
		path_to_parent(base);
	g_ptr_array_add(folders, base);
}

/* Not before the first transcript is there, as Landlock needs its folder to exist. */
static void confine(const struct sensitive_set *sensitive)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	struct error err;
	sigset_t alarm_only;

	sensitive_each_within(sensitive, "/", add_folder, folders);
	g_ptr_array_add(folders, NULL);
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	signal(SIGALRM, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
	if (confine_files(NULL, (const char *const *)folders->pdata, &err) < 0 ||
	    confine_calls(calls, G_N_ELEMENTS(calls), &err) < 0)
		_exit(EXIT_TROUBLE);
}

void transcript_reader_main(int channel, const struct session_info *session,
			    const struct sensitive_set *sensitive)
{
	struct wire_reader reader = wire_reader_new(channel);
	GPtrArray *transcripts = g_ptr_array_new();
	enum message_type type;

	prctl(PR_SET_NAME, "agenttrace-log");
	for (void *message; (message = wire_read(&reader, &type)); alarm(0)) {
		if (!transcripts->len)
			confine(sensitive);
		if (type == MESSAGE_SYNC) {
			read_all(transcripts, channel, ((struct sync_message *)message)->closes);
			continue;
		}

		const struct transcript_message *news = message;
		const struct sensitive *row =
			sensitive_find(sensitive, SENSITIVE_TRANSCRIPT, news->path);
		struct transcript transcript = {
			g_strdup(news->path), streq(row->what, "sqlite"),
			account_new(row->pack, session, news->program, send_row, &channel),
			.start = g_string_new(NULL), .since = session->began - OVERLAP_MICROSECONDS
		};

		g_ptr_array_add(transcripts, g_memdup2(&transcript, sizeof(transcript)));
	}
	_exit(0);
}
