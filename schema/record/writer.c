#include <fcntl.h>
#include <sqlite3.h>

#include "agenttrace/common/text.h"
#include "agenttrace/schema/record.h"
#include "schema/record/lock.h"

EMBED(record_schema_sql, "schema/record/schema.sql");

enum {
	/* Past this the writer forgets which strings it stored, so that memory stays flat. */
	REMEMBERED_BYTES = 12 << 20,
	BYTES_PER_ENTRY = 48,
	LONGEST_ACCOUNT = 2000, /* of a prompt, or a tool's input */
};

enum statement {
	ADD_STRING,
	ADD_EVENT,
	ADD_EXTRA,
	ADD_PROCESS,
	ADD_PROGRAM,
	ADD_FINDING,
	ADD_EVIDENCE,
	ADD_FRAME,
	ADD_CHANGE,
	ADD_ACCOUNT,
	ADD_GAPS,
	ADD_TRAFFIC,
	SET_RESULT,
	SET_STARTED,
	SET_ENDED,
	STATEMENT_COUNT,
};

static const char *const statement_sql[STATEMENT_COUNT] = {
	[ADD_STRING] = "INSERT INTO string VALUES (?, ?)",
	[ADD_EVENT] = "INSERT INTO event VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[ADD_EXTRA] = "INSERT INTO event_extra VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)",
	[ADD_PROCESS] = "INSERT INTO process VALUES (?, ?, ?)",
	[ADD_PROGRAM] = "INSERT INTO program VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[ADD_FINDING] = "INSERT INTO finding VALUES (?1, ?5, ?2, ?3, ?4)",
	[ADD_EVIDENCE] = "INSERT INTO step VALUES (?, ?, ?)",
	[ADD_FRAME] = "INSERT INTO frame VALUES (?, ?, ?, ?)",
	[ADD_CHANGE] = ("INSERT INTO change VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?18, "
			"?11, ?12, ?13, ?14, ?15, ?16, ?17)"),
	[ADD_ACCOUNT] = "INSERT INTO account VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	[ADD_GAPS] = "UPDATE session SET gaps = gaps + ?",
	[ADD_TRAFFIC] = ("UPDATE event_extra SET sent = coalesce(sent, 0) + ?2, "
			 "received = coalesce(received, 0) + ?3 WHERE seq = ?1"),
	[SET_RESULT] = "UPDATE event SET result = ?2, flags = flags | ?3 WHERE seq = ?1",
	[SET_STARTED] = "UPDATE program SET started = ?2 WHERE id = ?1",
	[SET_ENDED] = "UPDATE session SET ended = ?, status = ?",
};

#define SQL_NULL INT64_MIN

struct record_writer {
	sqlite3 *db;
	sqlite3_stmt *statements[STATEMENT_COUNT];
	int lock; /* holds RECORD_LOCK */
	bool layout_is_synced;
	char **(*mask)(char *const *argv);
	int64_t began;
	GHashTable *ids;
	GStringChunk *keys;
	size_t remembered;
	int64_t last_string;
	int failed;
	struct error failure;
};

static void check(struct record_writer *writer, int status)
{
	if (status == SQLITE_OK || status == SQLITE_DONE || writer->failed)
		return;

	/*
	 * When SQLite cannot create a file it tries to open it for reading, and then reports the
	 * ENOENT of that second attempt, which would mislead.
	 */
	int cause = sqlite3_system_errno(writer->db);
	bool system =
		cause && cause != ENOENT && (status == SQLITE_IOERR || status == SQLITE_CANTOPEN);

	writer->failed = error_set(&writer->failure, -EIO, "cannot write the record: %s",
				   system ? strerror(cause) : sqlite3_errmsg(writer->db));
	error_hint(&writer->failure, 0, "free some space, or set XDG_STATE_HOME to another disk");
}

static void execute(struct record_writer *writer, const char *sql)
{
	if (!writer->failed)
		check(writer, sqlite3_exec(writer->db, sql, NULL, NULL, NULL));
}

static void step(struct record_writer *writer, sqlite3_stmt *statement)
{
	if (sqlite3_get_autocommit(writer->db))
		execute(writer, "BEGIN");
	if (!writer->failed)
		check(writer, sqlite3_step(statement));
	sqlite3_reset(statement);
}

static void put(struct record_writer *writer, enum statement which, const int64_t *values,
		int count)
{
	sqlite3_stmt *statement = writer->statements[which];

	for (int i = 0; i < count; i++) {
		if (values[i] == SQL_NULL)
			sqlite3_bind_null(statement, i + 1);
		else
			sqlite3_bind_int64(statement, i + 1, values[i]);
	}
	step(writer, statement);
}

#define PUT(writer, which, ...)                                                                    \
	do {                                                                                       \
		const int64_t values[] = { __VA_ARGS__ };                                          \
		put(writer, which, values, G_N_ELEMENTS(values));                                  \
	} while (0)

static int64_t or_null(int64_t id)
{
	return id ?: SQL_NULL;
}

static int64_t known_or_null(int value)
{
	return value < 0 ? SQL_NULL : value;
}

static void remember(struct record_writer *writer, const char *bytes, int64_t id)
{
	writer->remembered += strlen(bytes) + BYTES_PER_ENTRY;
	if (writer->remembered > REMEMBERED_BYTES) {
		g_hash_table_remove_all(writer->ids);
		g_string_chunk_clear(writer->keys);
		writer->remembered = 0;
	}
	g_hash_table_insert(writer->ids, g_string_chunk_insert(writer->keys, bytes),
			    GSIZE_TO_POINTER(id));
}

static int64_t store_text(struct record_writer *writer, const char *text)
{
	sqlite3_stmt *statement = writer->statements[ADD_STRING];

	sqlite3_bind_int64(statement, 1, ++writer->last_string);
	sqlite3_bind_text(statement, 2, text, -1, SQLITE_STATIC);
	step(writer, statement);
	return writer->last_string;
}

static char *mask_text(const struct record_writer *writer, const char *bytes)
{
	g_auto(GStrv) masked = writer->mask((char *[]){ (char *)bytes, NULL });

	return g_strdup(masked[0]);
}

/*
 * Some programs try an argument as a file's name before they treat it as a URL, so a path can hold
 * a URL's password.
 */
static char *masked_if_url(const struct record_writer *writer, const char *bytes)
{
	return strstr(bytes, ":/") ? mask_text(writer, bytes) : g_strdup(bytes);
}

static int64_t intern(struct record_writer *writer, const char *bytes)
{
	if (!bytes)
		return SQL_NULL;

	int64_t id = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(writer->ids, bytes));

	if (!id) {
		g_autofree char *masked = masked_if_url(writer, bytes);
		g_autofree char *text = text_escape(masked);

		id = store_text(writer, text);
		remember(writer, bytes, id);
	}
	return id;
}

static char *command_line(const struct record_writer *writer, char *const *argv)
{
	g_auto(GStrv) masked = writer->mask(argv);

	return text_join(masked);
}

void record_add_event(struct record_writer *writer, const struct event *e)
{
	bool same = e->raw_path && streq(e->raw_path, e->path);
	g_autofree char *missing = need_format(&e->missing);

	if (e->flags & EVENT_GAP)
		PUT(writer, ADD_GAPS, 1);
	PUT(writer, ADD_EVENT, e->seq, e->time - writer->began, or_null(e->process),
	    or_null(e->program), e->op, e->verdict, known_or_null(e->result), e->flags,
	    intern(writer, e->call), intern(writer, e->path),
	    same ? 0 : intern(writer, e->raw_path), intern(writer, e->links));
	if (e->started || e->new_path || e->addr || e->host || e->detail || missing || e->reason)
		PUT(writer, ADD_EXTRA, e->seq, or_null(e->started), e->addr ? e->port : SQL_NULL,
		    intern(writer, e->new_path), intern(writer, e->addr), intern(writer, e->host),
		    intern(writer, e->detail), intern(writer, missing), intern(writer, e->reason));
}

void record_add_process(struct record_writer *writer, const struct process_row *process)
{
	PUT(writer, ADD_PROCESS, process->id, or_null(process->parent), process->pid);
}

void record_add_program(struct record_writer *writer, const struct program_row *program)
{
	g_autofree char *line = command_line(writer, program->argv);

	PUT(writer, ADD_PROGRAM, program->id, program->process, or_null(program->parent),
	    program->time - writer->began, intern(writer, program->exe), store_text(writer, line),
	    intern(writer, program->name), known_or_null(program->state),
	    intern(writer, program->output));
}

void record_add_finding(struct record_writer *writer, const struct finding_row *finding)
{
	sqlite3_bind_text(writer->statements[ADD_FINDING], 5, finding->rule, -1, SQLITE_STATIC);
	PUT(writer, ADD_FINDING, finding->id, finding->severity, intern(writer, finding->summary),
	    intern(writer, finding->no_stack));
}

void record_add_evidence(struct record_writer *writer, const struct evidence_row *evidence)
{
	PUT(writer, ADD_EVIDENCE, evidence->finding, evidence->seq, intern(writer, evidence->note));
}

void record_add_frame(struct record_writer *writer, int64_t finding, const struct frame *frame)
{
	PUT(writer, ADD_FRAME, finding, intern(writer, frame->function),
	    intern(writer, frame->module), frame->offset);
}

static char *escape_or_null(const char *bytes)
{
	return bytes ? text_escape(bytes) : NULL;
}

/* Unmasked, because undo must put back exactly these bytes. */
static int64_t store_exactly(struct record_writer *writer, const char *bytes)
{
	g_autofree char *text = escape_or_null(bytes);

	return text ? store_text(writer, text) : SQL_NULL;
}

void record_add_change(struct record_writer *writer, const struct change_row *change)
{
	const struct file_state *state = &change->state;

	sqlite3_bind_text(writer->statements[ADD_CHANGE], 18, change->hash, -1, SQLITE_STATIC);
	PUT(writer, ADD_CHANGE, change->id, change->after,
	    store_exactly(writer, change->after ? NULL : change->path), state->mode, state->size,
	    state->inode, state->modified, store_exactly(writer, state->target), change->stored,
	    intern(writer, change->why_not), store_exactly(writer, state->attributes),
	    change->flags | (state->has_other_names ? CHANGE_LINKED : 0),
	    change->after ? SQL_NULL : change->time - writer->began, or_null(change->program),
	    or_null(change->source), or_null(change->part_of), or_null(change->process));
}

void record_add_account(struct record_writer *writer, const struct account_row *row)
{
	g_autofree char *text = row->text ? mask_text(writer, row->text) : NULL;

	/* Only now, as half of a secret would not be recognised. */
	if (text)
		text_shorten(text, LONGEST_ACCOUNT);
	PUT(writer, ADD_ACCOUNT, row->kind, row->time - writer->began, or_null(row->program),
	    or_null(row->call), intern(writer, row->tool), intern(writer, text),
	    known_or_null(row->status), row->failed);
}

void record_add_traffic(struct record_writer *writer, int64_t seq, int64_t sent, int64_t received)
{
	PUT(writer, ADD_TRAFFIC, seq, sent, received);
}

void record_set_result(struct record_writer *writer, int64_t seq, int result)
{
	PUT(writer, SET_RESULT, seq, known_or_null(result), EVENT_REAL_RESULT);
}

void record_set_started(struct record_writer *writer, int64_t program, enum start_state state)
{
	PUT(writer, SET_STARTED, program, known_or_null(state));
}

void record_set_ended(struct record_writer *writer, int64_t time, int status)
{
	PUT(writer, SET_ENDED, time, status);
}

int record_commit(struct record_writer *writer, struct error *err)
{
	int moved = 0;

	if (!sqlite3_get_autocommit(writer->db)) {
		/* The log is of no use without the layout. */
		writer->layout_is_synced = writer->layout_is_synced || fdatasync(writer->lock) == 0;
		execute(writer, "COMMIT");
	}
	sqlite3_file_control(writer->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (moved)
		writer->failed = error_set(&writer->failure, -ENOENT,
					   "the record was deleted or moved during the session");
	if (writer->failed)
		*err = writer->failure;
	return writer->failed;
}

static void add_session(struct record_writer *writer, const struct session_info *info)
{
	char *texts[] = {
		text_escape(info->id),
		text_escape(info->mode),
		command_line(writer, info->command),
		escape_or_null(info->cwd),
		text_escape(info->dirs.home),
		escape_or_null(info->dirs.project),
		text_escape(info->dirs.state),
		text_escape(info->dirs.config),
		escape_or_null(info->profile),
		text_join(info->secret_variables),
		text_escape(info->kernel),
	};
	sqlite3_stmt *statement = NULL;
	int column = 1;

	check(writer,
	      sqlite3_prepare_v2(writer->db,
				 "INSERT INTO session VALUES "
				 "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, 0, ?, 0)",
				 -1, &statement, NULL));
	FOR_EACH(text, texts)
		sqlite3_bind_text(statement, column++, *text, -1, g_free);
	sqlite3_bind_int64(statement, column, info->began);
	sqlite3_bind_int(statement, column + 1, info->keeps_copies);
	step(writer, statement);
	sqlite3_finalize(statement);
}

static void writer_free(struct record_writer *writer)
{
	FOR_EACH(statement, writer->statements)
		sqlite3_finalize(*statement);
	sqlite3_close(writer->db);
	/*
	 * Closing any descriptor of a file drops the process's POSIX locks on it, SQLite's
	 * included, so this one must be closed after the database.
	 */
	close_fd(&writer->lock);
	g_hash_table_unref(writer->ids);
	g_string_chunk_free(writer->keys);
	g_free(writer);
}

static void lay_out(struct record_writer *writer, const struct session_info *info)
{
	g_autofree char *stamp =
		g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
				RECORD_APPLICATION_ID, RECORD_VERSION);

	/* The writer may be confined to the records' directory, and SQLite would use /var/tmp. */
	execute(writer, "PRAGMA temp_store = MEMORY");
	/* The command is waiting to start, so this is synced only with the first rows. */
	execute(writer, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; BEGIN");
	execute(writer, stamp);
	execute(writer, record_schema_sql);
	add_session(writer, info);
	execute(writer, "COMMIT; PRAGMA journal_mode = WAL");
	/* It syncs only to fold the log in. A power cut then loses the last rows, and no others. */
	execute(writer, "PRAGMA synchronous = NORMAL");
	for (int i = 0; i < STATEMENT_COUNT; i++)
		check(writer, sqlite3_prepare_v2(writer->db, statement_sql[i], -1,
						 &writer->statements[i], NULL));
}

int record_create(const char *path, const struct session_info *info,
		  char **(*mask)(char *const *argv), struct record_writer **ret, struct error *err)
{
	AUTO_CLOSE int lock = open(path, O_RDWR | O_CLOEXEC);

	if (lock < 0 || fcntl(lock, F_OFD_SETLK, &RECORD_LOCK(F_WRLCK)) < 0)
		return error_errno(err, -errno, "cannot open the record %s", path);

	struct record_writer *writer = g_new0(struct record_writer, 1);

	writer->lock = take_fd(&lock);
	writer->mask = mask;
	writer->began = info->began;
	writer->ids = g_hash_table_new(g_str_hash, g_str_equal);
	writer->keys = g_string_chunk_new(1 << 16);
	check(writer, sqlite3_open_v2(path, &writer->db,
				      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
	sqlite3_busy_timeout(writer->db, 5000);
	lay_out(writer, info);

	int r = record_commit(writer, err);

	if (r < 0)
		writer_free(writer);
	else
		*ret = writer;
	return r;
}

int record_finish(struct record_writer *writer, struct error *err)
{
	execute(writer, "UPDATE session SET closed = 1");

	int r = record_commit(writer, err);

	/*
	 * Leaving WAL mode folds the -wal file in, so that a finished record is one file that can
	 * be copied. That fails while a reader has the record open, which is harmless, so do not
	 * wait.
	 */
	sqlite3_busy_timeout(writer->db, 0);
	execute(writer, "PRAGMA wal_checkpoint; PRAGMA synchronous = OFF");
	execute(writer, "PRAGMA journal_mode = MEMORY");
	writer_free(writer);
	return r;
}
