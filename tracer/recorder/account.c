#include "tracer/recorder/account.h"

#include <sqlite3.h>

#include "agenttrace/common/json.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/packs.h"

enum {
	MOST_ROWS = 200000, /* in a session */
	LONGEST_TEXT = 1 << 16,
	LONGEST_TOOL = 100,
	BUSY_MILLISECONDS = 200,
};

struct query {
	enum account_kind kind;
	sqlite3_stmt *statement;
};

struct account {
	const char *pack;
	const struct session_info *session;
	int64_t program;
	account_visitor *visit;
	void *data;
	GHashTable *calls; /* the transcript's ids -> our numbers */
	GHashTable *seen;
	GArray *on_lines; /* the queries; NULL before the first line */
};

struct account *account_new(const char *pack, const struct session_info *session, int64_t program,
			    account_visitor *visit, void *data)
{
	struct account account = {
		pack, session, program, visit, data, string_table_new(NULL), string_table_new(NULL)
	};

	return g_memdup2(&account, sizeof(account));
}

/* matches(TEXT, REGEX) in SQL: the first group of each match, with spaces between them, or NULL. */
static void sql_matches(sqlite3_context *context, int count, sqlite3_value **values)
{
	const char *text = (const char *)sqlite3_value_text(values[0]);
	g_autoptr(GRegex) regex =
		text ? packs_regex((const char *)sqlite3_value_text(values[1]) ?: "", NULL) : NULL;
	g_autoptr(GString) all = g_string_new(NULL);
	g_autoptr(GMatchInfo) match = NULL;

	for (bool found = regex && g_regex_match(regex, text, 0, &match); found;
	     found = g_match_info_next(match, NULL)) {
		g_autofree char *group = g_match_info_fetch(match, 1);

		g_string_append_printf(all, " %s", group ?: "");
	}
	if (all->len)
		sqlite3_result_text(context, all->str + 1, -1, SQLITE_TRANSIENT);
}

static void append_fields(GString *out, const char *key, json_t *value)
{
	g_autofree char *plain =
		json_is_string(value) || json_is_object(value) || json_is_array(value)
			? NULL
			: json_dumps(value, JSON_ENCODE_ANY);
	const char *inner;
	json_t *item;
	size_t index;

	if (plain || json_is_string(value))
		g_string_append_printf(out, plain ? " %s=%s" : " %s=\"%s\"", key,
				       plain ?: json_string_value(value));
	json_object_foreach(value, inner, item)
		append_fields(out, inner, item);
	json_array_foreach(value, index, item) append_fields(out, key, item);
}

/* fields(JSON) in SQL: its values as KEY="VALUE", without the escapes that would hide a secret from
 * the mask. */
static void sql_fields(sqlite3_context *context, int count, sqlite3_value **values)
{
	g_autoptr(json_t) json =
		json_loads((const char *)sqlite3_value_text(values[0]) ?: "", 0, NULL);
	g_autoptr(GString) all = g_string_new(NULL);

	if (json)
		append_fields(all, "", json);
	sqlite3_result_text(context, all->str + (all->len > 0), -1, SQLITE_TRANSIENT);
}

static void query_clear(void *query)
{
	sqlite3_finalize(((struct query *)query)->statement);
}

static GArray *prepare_queries(const struct account *account, sqlite3 *db)
{
	static const char *const kinds[] = { "prompt", "call", "result" };
	g_autoptr(GString) with = g_string_new("WITH line(j) AS (SELECT :line)");
	GArray *queries = g_array_new(FALSE, FALSE, sizeof(struct query));
	const GPtrArray *facts = packs_facts(FACT_ACCOUNT);

	g_array_set_clear_func(queries, query_clear);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_exec(db, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL);
	sqlite3_create_function(db, "matches", 2, SQLITE_UTF8, NULL, sql_matches, NULL, NULL);
	sqlite3_create_function(db, "fields", 1, SQLITE_UTF8, NULL, sql_fields, NULL, NULL);
	FOR_EACH_PTR(const struct fact, fact, facts) {
		int kind = name_index(kinds, G_N_ELEMENTS(kinds), fact->words[1]);

		if (!streq(fact->pack->name, account->pack))
			continue;
		if (kind < 0) {
			g_string_append_printf(with, ", %s", fact->words[2]);
			continue;
		}

		g_autofree char *sql = g_strjoin(" ", with->str, fact->words[2], NULL);
		struct query query = { (enum account_kind)kind };

		if (sqlite3_prepare_v2(db, sql, -1, &query.statement, NULL) != SQLITE_OK)
			say("%s:%d: %s", fact->pack->path ?: fact->pack->name, fact->line,
			    sqlite3_errmsg(db));
		g_array_append_val(queries, query);
	}
	return queries;
}

/* From ISO 8601, or from milliseconds since 1970. Returns 0 for anything else. */
static int64_t column_time(sqlite3_stmt *row, int column)
{
	if (sqlite3_column_type(row, column) != SQLITE_TEXT)
		return CLAMP(sqlite3_column_int64(row, column), 0, INT64_C(1) << 46) * 1000;

	g_autoptr(GDateTime) time =
		g_date_time_new_from_iso8601((const char *)sqlite3_column_text(row, column), NULL);

	return time ? g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time)
		    : 0;
}

static char *column_text(sqlite3_stmt *row, int column, size_t longest)
{
	char *text = g_strdup((const char *)sqlite3_column_text(row, column) ?: "");

	text_shorten(text, longest);
	return text;
}

static int64_t number_of_call(struct account *account, const char *id)
{
	static size_t last;

	if (!g_hash_table_contains(account->calls, id))
		g_hash_table_insert(account->calls, g_strdup(id), GSIZE_TO_POINTER(++last));
	return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(account->calls, id));
}

static void take_row(struct account *account, enum account_kind kind, sqlite3_stmt *columns)
{
	static int count;
	struct account_row row = { kind, column_time(columns, 0), account->program, .status = -1 };

	if (row.time < account->session->began || count > MOST_ROWS)
		return;

	g_autofree char *id = kind == ACCOUNT_PROMPT ? NULL : column_text(columns, 1, LONGEST_TOOL);
	g_autofree char *tool = kind == ACCOUNT_CALL ? column_text(columns, 2, LONGEST_TOOL) : NULL;
	g_autofree char *text =
		kind == ACCOUNT_RESULT ? NULL : column_text(columns, id ? 3 : 1, LONGEST_TEXT);

	row.call = id ? number_of_call(account, id) : 0;
	row.tool = tool;
	row.text = text;
	if (kind == ACCOUNT_RESULT) {
		row.status = sqlite3_column_type(columns, 2) == SQLITE_NULL
				     ? -1
				     : sqlite3_column_int(columns, 2);
		row.failed = sqlite3_column_int(columns, 3) != 0;
	}
	if (!g_hash_table_add(account->seen,
			      g_strdup_printf("%d %" PRId64 " %" PRId64 " %d", kind, row.call,
					      id ? 0 : row.time, row.status)))
		return;
	if (++count > MOST_ROWS)
		row = (struct account_row){ ACCOUNT_LOST, row.time, .status = -1 };
	account->visit(&row, account->data);
}

/* Returns whether each query ran to its end. */
static bool run_queries(struct account *account, const GArray *queries, const char *line,
			int64_t since)
{
	const struct session_info *session = account->session;
	bool worked = true;

	for (guint i = 0; i < queries->len; i++) {
		const struct query *query = &g_array_index(queries, struct query, i);
		sqlite3_stmt *statement = query->statement;
		int status = SQLITE_ERROR;

		if (statement) {
			sqlite3_bind_text(statement,
					  sqlite3_bind_parameter_index(statement, ":line"), line,
					  -1, SQLITE_STATIC);
			sqlite3_bind_text(statement,
					  sqlite3_bind_parameter_index(statement, ":project"),
					  session->dirs.project ?: session->cwd, -1, SQLITE_STATIC);
			sqlite3_bind_int64(statement,
					   sqlite3_bind_parameter_index(statement, ":began"),
					   session->began / 1000);
			sqlite3_bind_int64(statement,
					   sqlite3_bind_parameter_index(statement, ":since"),
					   since / 1000);
		}
		while (statement && (status = sqlite3_step(statement)) == SQLITE_ROW)
			take_row(account, query->kind, statement);
		sqlite3_reset(statement);
		worked &= status == SQLITE_DONE;
	}
	return worked;
}

void account_read_line(struct account *account, const char *line)
{
	static sqlite3 *db;

	if (!db)
		sqlite3_open(":memory:", &db);
	account->on_lines = account->on_lines ?: prepare_queries(account, db);
	run_queries(account, account->on_lines, line, 0);
}

/* It is closed again at once, so that its owner can fold the log in and remove it. */
bool account_read_database(struct account *account, const char *path, bool has_log, int64_t since)
{
	g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
	/* Without a log SQLite would try to make one, unless it is told that the file stays as it
	 * is. */
	g_autofree char *uri =
		g_strconcat("file:", escaped, has_log ? "?readonly_shm=1" : "?immutable=1", NULL);
	sqlite3 *db = NULL;
	bool worked = sqlite3_open_v2(uri, &db,
				      SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOFOLLOW,
				      NULL) == SQLITE_OK;

	if (worked) {
		sqlite3_busy_timeout(db, BUSY_MILLISECONDS);

		g_autoptr(GArray) queries = prepare_queries(account, db);

		worked = run_queries(account, queries, NULL, since);
	}
	sqlite3_close(db);
	return worked;
}
