#include <sqlite3.h>

#include "agenttrace/common/text.h"
#include "agenttrace/schema/record.h"
#include "schema/record/missing.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

enum {
	/* Strings and callers that are kept at hand, by their id modulo this. */
	CACHE_SLOTS = 1 << 15,
};

/* In one connection. Counts get added up, and a record may be crafted. */
#define MOST_BYTES (INT64_C(1) << 42)

#define PROGRAM_QUERY                                                                              \
	"SELECT (SELECT text FROM string WHERE id = argv), pid, program.* "                        \
	"FROM program LEFT JOIN process ON process.id = process "

enum lookup {
	FIND_STRING,
	FIND_PID,
	FIND_EXE,
	FIND_NAME,
	FIND_PROGRAM,
	FIND_EVENT,
	FIND_EXTRA,
	LOOKUP_COUNT,
};

static const char *const lookup_sql[LOOKUP_COUNT] = {
	[FIND_STRING] = "SELECT text FROM string WHERE id = ?",
	[FIND_PID] = "SELECT pid FROM process WHERE id = ?",
	[FIND_EXE] = "SELECT exe FROM program WHERE id = ?",
	[FIND_NAME] = "SELECT name FROM program WHERE id = ?",
	[FIND_EVENT] = "SELECT * FROM event WHERE seq = ?",
	[FIND_EXTRA] = "SELECT * FROM event_extra WHERE seq = ?",
	[FIND_PROGRAM] = (PROGRAM_QUERY "WHERE program.id = ?"),
};

struct cached_string {
	int64_t id;
	char *bytes;
};

struct cached_number {
	int64_t id;
	int64_t value;
};

struct record {
	char *path;
	sqlite3 *db;
	int version;
	struct session_info info;
	sqlite3_stmt *lookups[LOOKUP_COUNT];
	GPtrArray *expiring; /* uncached strings that the row being visited may point to */
	size_t slots_used;
	struct cached_string strings[CACHE_SLOTS];
	struct cached_number numbers[FIND_NAME + 1][CACHE_SLOTS / 16];
};

static int damaged(struct record *record, struct error *err)
{
	error_set(err, -EIO, "cannot read the record %s: %s", record->path,
		  sqlite3_errmsg(record->db));
	return error_hint(err, -EIO,
			  "if it was copied, copy it again, with its -wal file if it has one");
}

static sqlite3_stmt *prepare(struct record *record, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	sqlite3_prepare_v2(record->db, sql, -1, &statement, NULL);
	return statement;
}

static sqlite3_stmt *look_up(struct record *record, enum lookup which, int64_t id)
{
	sqlite3_stmt *statement = record->lookups[which];

	sqlite3_reset(statement);
	sqlite3_bind_int64(statement, 1, id);
	return sqlite3_step(statement) == SQLITE_ROW ? statement : NULL;
}

static char *column_bytes(sqlite3_stmt *row, int column)
{
	const char *text = (const char *)sqlite3_column_text(row, column);

	return text ? text_unescape(text) : NULL;
}

static char **column_words(sqlite3_stmt *row, int column)
{
	return text_split((const char *)sqlite3_column_text(row, column) ?: "");
}

static int column_or(sqlite3_stmt *row, int column, int if_null)
{
	return sqlite3_column_type(row, column) == SQLITE_NULL ? if_null
							       : sqlite3_column_int(row, column);
}

static const char *string_by_id(struct record *record, int64_t id)
{
	struct cached_string *slot = &record->strings[(uint64_t)id % CACHE_SLOTS];

	if (!id)
		return NULL;
	if (slot->id != id) {
		sqlite3_stmt *row = look_up(record, FIND_STRING, id);

		record->slots_used = MAX(record->slots_used, (size_t)(slot - record->strings) + 1);
		g_ptr_array_add(record->expiring, slot->bytes);
		*slot = (struct cached_string){ id, row ? column_bytes(row, 0) : NULL };
	}
	return slot->bytes;
}

static const char *column_string(struct record *record, sqlite3_stmt *row, int column)
{
	return string_by_id(record, sqlite3_column_int64(row, column));
}

static int64_t number_by_id(struct record *record, enum lookup which, int64_t id)
{
	struct cached_number *slot = &record->numbers[which][(uint64_t)id % (CACHE_SLOTS / 16)];

	if (slot->id != id) {
		sqlite3_stmt *row = look_up(record, which, id);

		*slot = (struct cached_number){ id, row ? sqlite3_column_int64(row, 0) : 0 };
	}
	return slot->value;
}

/*
 * A record may be crafted. Times get added up and enums index tables, so both are clamped to a safe
 * range.
 */
static int64_t column_time(sqlite3_stmt *row, int column)
{
	return CLAMP(sqlite3_column_int64(row, column), 0, INT64_C(1) << 56);
}

static int column_enum(sqlite3_stmt *row, int column, int count)
{
	int value = sqlite3_column_int(row, column);

	return CLAMP(value, 0, count - 1);
}

static struct event read_event(struct record *record, sqlite3_stmt *row)
{
	struct event event = {
		.seq = sqlite3_column_int64(row, 0),
		.time = record->info.began + column_time(row, 1),
		.process = sqlite3_column_int64(row, 2),
		.program = sqlite3_column_int64(row, 3),
		.op = column_enum(row, 4, OP_COUNT),
		.verdict = column_enum(row, 5, VERDICT_COUNT),
		.result = column_or(row, 6, RESULT_UNKNOWN),
		.flags = (unsigned)sqlite3_column_int(row, 7),
		.call = column_string(record, row, 8),
		.path = column_string(record, row, 9),
		.links = column_string(record, row, 11),
	};
	int raw_path = column_or(row, 10, -1);

	event.raw_path = raw_path > 0 ? string_by_id(record, raw_path)
			 : raw_path   ? NULL
				      : event.path;
	event.pid = (int)number_by_id(record, FIND_PID, event.process);
	event.exe = string_by_id(record, number_by_id(record, FIND_EXE, event.program));
	event.name = string_by_id(record, number_by_id(record, FIND_NAME, event.program))
			     ?: "the command";
	return event;
}

static struct need column_need(struct record *record, sqlite3_stmt *row, int column)
{
	const char *line = column_string(record, row, column);
	struct need need = { 0 };

	if (line)
		g_ptr_array_add(record->expiring, missing_parse(line, &need));
	return need;
}

static void read_extra(struct record *record, sqlite3_stmt *row, struct event *event)
{
	event->started = sqlite3_column_int64(row, 1);
	event->port = sqlite3_column_int(row, 2);
	event->new_path = column_string(record, row, 3);
	event->addr = column_string(record, row, 4);
	event->host = column_string(record, row, 5);
	event->detail = column_string(record, row, 6);
	event->missing = column_need(record, row, 7);
	event->reason = column_string(record, row, 8);
	event->sent = record->version > 1 ? CLAMP(sqlite3_column_int64(row, 9), 0, MOST_BYTES) : 0;
	event->received =
		record->version > 1 ? CLAMP(sqlite3_column_int64(row, 10), 0, MOST_BYTES) : 0;
}

/* Both tables are in the order of seq, so walking them side by side beats a join. */
static int each_event(struct record *record, const char *rows_sql, const char *extras_sql,
		      int64_t after, event_visitor *visit, void *data, struct error *err)
{
	g_autoptr(sqlite3_stmt) rows = prepare(record, rows_sql);
	g_autoptr(sqlite3_stmt) extras = prepare(record, extras_sql);

	if (!rows || !extras)
		return damaged(record, err);

	sqlite3_bind_int64(rows, 1, after);
	sqlite3_bind_int64(extras, 1, after);

	int status, extra = sqlite3_step(extras);

	while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
		struct event event = read_event(record, rows);

		if (extra == SQLITE_ROW && sqlite3_column_int64(extras, 0) == event.seq) {
			read_extra(record, extras, &event);
			extra = sqlite3_step(extras);
		}
		visit(&event, data);
		if (record->expiring->len)
			g_ptr_array_set_size(record->expiring, 0);
	}
	return status == SQLITE_DONE && extra == SQLITE_DONE ? 0 : damaged(record, err);
}

int record_each_event_after(struct record *record, int64_t seq, event_visitor *visit, void *data,
			    struct error *err)
{
	return each_event(record, "SELECT * FROM event WHERE seq > ? ORDER BY seq",
			  "SELECT * FROM event_extra WHERE seq > ? ORDER BY seq", seq, visit, data,
			  err);
}

int record_each_event(struct record *record, event_visitor *visit, void *data, struct error *err)
{
	return record_each_event_after(record, 0, visit, data, err);
}

#define REFUSED "FROM event_extra WHERE seq > ? AND (missing IS NOT NULL OR reason IS NOT NULL)"

int record_each_refusal(struct record *record, event_visitor *visit, void *data, struct error *err)
{
	return each_event(record,
			  "SELECT * FROM event WHERE seq IN (SELECT seq " REFUSED ") ORDER BY seq",
			  "SELECT * " REFUSED " ORDER BY seq", 0, visit, data, err);
}

static void visit_program(struct record *record, sqlite3_stmt *row, program_visitor *visit,
			  void *data)
{
	g_auto(GStrv) argv = column_words(row, 0);
	struct program_row program = {
		.argv = argv,
		.pid = sqlite3_column_int(row, 1),
		.id = sqlite3_column_int64(row, 2),
		.process = sqlite3_column_int64(row, 3),
		.parent = sqlite3_column_int64(row, 4),
		.time = record->info.began + column_time(row, 5),
		.exe = column_string(record, row, 6) ?: "",
		.name = column_string(record, row, 8) ?: "",
		.state = column_or(row, 9, START_UNKNOWN),
		.output = record->version > 1 ? column_string(record, row, 10) : NULL,
	};

	visit(&program, data);
}

int record_each_program(struct record *record, program_visitor *visit, void *data,
			struct error *err)
{
	g_autoptr(sqlite3_stmt) rows = prepare(record, PROGRAM_QUERY "ORDER BY program.id");
	int status = SQLITE_ERROR;

	while (rows && (status = sqlite3_step(rows)) == SQLITE_ROW)
		visit_program(record, rows, visit, data);
	return status == SQLITE_DONE ? 0 : damaged(record, err);
}

bool record_program(struct record *record, int64_t id, program_visitor *visit, void *data)
{
	sqlite3_stmt *row = look_up(record, FIND_PROGRAM, id);

	if (row)
		visit_program(record, row, visit, data);
	return row != NULL;
}

bool record_event(struct record *record, int64_t seq, event_visitor *visit, void *data)
{
	sqlite3_stmt *row = look_up(record, FIND_EVENT, seq),
		     *extra = look_up(record, FIND_EXTRA, seq);

	if (!row)
		return false;

	struct event event = read_event(record, row);

	if (extra)
		read_extra(record, extra, &event);
	visit(&event, data);
	return true;
}

int record_each_finding(struct record *record, const struct finding_visitor *visit, void *data,
			struct error *err)
{
	g_autoptr(sqlite3_stmt) findings =
		prepare(record, "SELECT * FROM finding ORDER BY severity DESC, id");
	g_autoptr(sqlite3_stmt) steps = prepare(record, "SELECT * FROM step ORDER BY rowid");
	g_autoptr(sqlite3_stmt) frames = prepare(record, "SELECT * FROM frame ORDER BY rowid");

	while (findings && sqlite3_step(findings) == SQLITE_ROW)
		visit->finding(
			&(struct finding_row){ sqlite3_column_int64(findings, 0),
					       (const char *)sqlite3_column_text(findings, 1) ?: "",
					       column_enum(findings, 2, SEVERITY_COUNT),
					       column_string(record, findings, 3) ?: "",
					       column_string(record, findings, 4) },
			data);
	while (steps && visit->evidence && sqlite3_step(steps) == SQLITE_ROW)
		visit->evidence(&(struct evidence_row){ sqlite3_column_int64(steps, 0),
							sqlite3_column_int64(steps, 1),
							column_string(record, steps, 2) },
				data);
	while (frames && visit->frame && sqlite3_step(frames) == SQLITE_ROW)
		visit->frame(sqlite3_column_int64(frames, 0),
			     &(struct frame){ column_string(record, frames, 1),
					      column_string(record, frames, 2),
					      sqlite3_column_int64(frames, 3) },
			     data);
	if (!findings || !steps || !frames || sqlite3_reset(findings) || sqlite3_reset(steps) ||
	    sqlite3_reset(frames))
		return damaged(record, err);
	return 0;
}

/* SQLite gives 0 or NULL for the columns that format 1 lacks. */
static struct change_row read_change(struct record *record, sqlite3_stmt *row)
{
	unsigned flags = (unsigned)sqlite3_column_int(row, 12);

	return (struct change_row){
		.id = sqlite3_column_int64(row, 0),
		.after = sqlite3_column_int(row, 1),
		.path = column_string(record, row, 2),
		.state = { (mode_t)sqlite3_column_int(row, 3), sqlite3_column_int64(row, 4),
			   sqlite3_column_int64(row, 5), sqlite3_column_int64(row, 6),
			   (char *)column_string(record, row, 7),
			   (char *)column_string(record, row, 11), flags & CHANGE_LINKED },
		.stored = sqlite3_column_int(row, 8),
		.why_not = column_string(record, row, 9),
		.hash = (const char *)sqlite3_column_text(row, 10),
		.flags = flags,
		.time = record->info.began + column_time(row, 13),
		.program = sqlite3_column_int64(row, 14),
		.source = sqlite3_column_int64(row, 15),
		.part_of = sqlite3_column_int64(row, 16),
		.process = sqlite3_column_int64(row, 17),
	};
}

static int each_change(struct record *record, const char *sql, change_visitor *visit, void *data,
		       struct error *err)
{
	g_autoptr(sqlite3_stmt) row = prepare(record, sql);
	int status = SQLITE_ERROR;

	while (row && (status = sqlite3_step(row)) == SQLITE_ROW) {
		struct change_row change = read_change(record, row);

		visit(&change, data);
		g_ptr_array_set_size(record->expiring, 0);
	}
	return status == SQLITE_DONE ? 0 : damaged(record, err);
}

int record_each_change(struct record *record, change_visitor *visit, void *data, struct error *err)
{
	return each_change(record, "SELECT * FROM change ORDER BY rowid", visit, data, err);
}

int record_each_unkept(struct record *record, change_visitor *visit, void *data, struct error *err)
{
	return each_change(record, "SELECT * FROM change WHERE why_not ORDER BY rowid", visit, data,
			   err);
}

int64_t record_count_changes(struct record *record)
{
	g_autoptr(sqlite3_stmt) row = prepare(record, "SELECT max(rowid) FROM change");

	return row && sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : 0;
}

int record_each_account(struct record *record, account_visitor *visit, void *data,
			struct error *err)
{
	g_autoptr(sqlite3_stmt) row = prepare(record, "SELECT * FROM account ORDER BY time, rowid");
	int status = SQLITE_DONE; /* format 1 has no such table */

	while (row && (status = sqlite3_step(row)) == SQLITE_ROW)
		visit(&(struct account_row){ column_enum(row, 0, ACCOUNT_KIND_COUNT),
					     record->info.began + column_time(row, 1),
					     sqlite3_column_int64(row, 2),
					     sqlite3_column_int64(row, 3),
					     column_string(record, row, 4) ?: "",
					     column_string(record, row, 5) ?: "",
					     column_or(row, 6, -1), sqlite3_column_int(row, 7) },
		      data);
	return status == SQLITE_DONE ? 0 : damaged(record, err);
}

static int count_findings(struct record *record, struct error *err)
{
	g_autoptr(sqlite3_stmt) rows =
		prepare(record, "SELECT severity, count(*) FROM finding GROUP BY 1");
	int status = SQLITE_ERROR;

	while (rows && (status = sqlite3_step(rows)) == SQLITE_ROW)
		record->info.findings[column_enum(rows, 0, SEVERITY_COUNT)] +=
			sqlite3_column_int(rows, 1);
	return status == SQLITE_DONE ? 0 : damaged(record, err);
}

static char *column_required(sqlite3_stmt *row, int column)
{
	return column_bytes(row, column) ?: g_strdup("/");
}

static int read_session(struct record *record, struct error *err)
{
	g_autoptr(sqlite3_stmt) row = prepare(record, "SELECT *, (SELECT max(seq) FROM event) "
						      "FROM session");
	struct session_info *info = &record->info;

	if (!row || sqlite3_step(row) != SQLITE_ROW)
		return damaged(record, err);
	info->id = column_required(row, 0);
	info->mode = column_required(row, 1);
	info->command = column_words(row, 2);
	info->cwd = column_bytes(row, 3);
	info->dirs = (struct dirs){ column_required(row, 4), column_bytes(row, 5),
				    column_required(row, 6), column_required(row, 7) };
	info->profile = column_bytes(row, 8);
	info->secret_variables = column_words(row, 9);
	info->kernel = column_required(row, 10);
	info->began = column_time(row, 11);
	info->ended = column_time(row, 12);
	info->status = sqlite3_column_int(row, 13);
	info->closed = sqlite3_column_int(row, 14);
	info->keeps_copies = sqlite3_column_int(row, 15);
	info->gaps = sqlite3_column_int64(row, 16);
	info->events = sqlite3_column_int64(row, 17);
	return 0;
}

static int check_format(struct record *record, struct error *err)
{
	g_autoptr(sqlite3_stmt) row =
		prepare(record, "SELECT * FROM pragma_application_id, pragma_user_version");
	bool read = row && sqlite3_step(row) == SQLITE_ROW;

	if (!read && sqlite3_errcode(record->db) != SQLITE_NOTADB)
		return damaged(record, err);
	if (!read || sqlite3_column_int(row, 0) != RECORD_APPLICATION_ID) {
		error_set(err, -EINVAL, "%s is not an agenttrace record", record->path);
		return error_hint(err, -EINVAL, "`agenttrace sessions` lists the records here");
	}
	record->version = sqlite3_column_int(row, 1);
	if (record->version < 1 || record->version > RECORD_VERSION) {
		error_set(err, -EINVAL, "%s has format %d, and this agenttrace reads up to %d",
			  record->path, record->version, RECORD_VERSION);
		return error_hint(err, -EINVAL, "upgrade agenttrace");
	}
	return 0;
}

int record_open(const char *path, struct record **ret, struct error *err)
{
	int running = records_is_running(path);

	if (running < 0)
		return error_errno(err, running, "cannot open the record %s", path);

	g_autoptr(Record) record = g_new0(struct record, 1);

	record->path = g_canonicalize_filename(path, NULL);
	record->expiring = g_ptr_array_new_with_free_func(g_free);
	if (sqlite3_open_v2(record->path, &record->db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return damaged(record, err);
	sqlite3_busy_timeout(record->db, 5000);
	/*
	 * A view in a crafted record could take a table's name and run for ever. The reader needs
	 * no views, so they are switched off.
	 */
	sqlite3_db_config(record->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_exec(record->db, "BEGIN", NULL, NULL, NULL);

	int r = check_format(record, err) ?: read_session(record, err) ?: count_findings(record, err);

	for (int i = 0; r == 0 && i < LOOKUP_COUNT; i++) {
		record->lookups[i] = prepare(record, lookup_sql[i]);
		if (!record->lookups[i])
			r = damaged(record, err);
	}
	if (r < 0)
		return r;
	record->info.running = running && !record->info.closed;
	*ret = g_steal_pointer(&record);
	return 0;
}

void record_free(struct record *record)
{
	if (!record)
		return;
	FOR_EACH(lookup, record->lookups)
		sqlite3_finalize(*lookup);
	sqlite3_close(record->db);
	for (size_t i = 0; i < record->slots_used; i++)
		g_free(record->strings[i].bytes);
	g_ptr_array_unref(record->expiring);
	session_info_clear(&record->info);
	g_free(record->path);
	g_free(record);
}

const struct session_info *record_info(const struct record *record)
{
	return &record->info;
}

const char *record_path(const struct record *record)
{
	return record->path;
}

int record_version(const struct record *record)
{
	return record->version;
}

const char *record_state(const struct record *record)
{
	return record->info.closed ? "complete" : record->info.running ? "running" : "incomplete";
}
