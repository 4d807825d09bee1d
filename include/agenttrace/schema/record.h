/* A session's record: one SQLite file, laid out by schema/record/schema.sql. */
#pragma once

#include <inttypes.h>

#include "agenttrace/schema/event.h"

enum {
	RECORD_VERSION = 2, /* what the writer writes; the reader takes all earlier ones too */
	RECORD_APPLICATION_ID = 0x61677472, /* "agtr" */
	/* How old an event can be before a reader sees it, unless the machine is very busy. */
	RECORD_LAG_MICROSECONDS = 400000,
};

/* The directory of records, and the paths of all in it, oldest first. */
char *records_directory(void);
GPtrArray *records_list(void);
/* Whether @path has a session's id for a name, as a stray file there has not. */
bool records_is_named_as_one(const char *path);
/* Creates the directory, and returns the path of an empty private file, with its session id. */
int records_reserve(char **ret_path, char **ret_id, struct error *err);
/* The directory beside a record that holds kept files. */
char *record_files_directory(const char *record);

/* The start of the names of the directories there in which undo keeps what it replaced. */
#define RECORD_REPLACED "replaced-"
/* When undo last kept something, or 0. */
int64_t records_last_rescue(const char *path);
/*
 * The bytes that a record and whatever lies beside it take on the disk. With @seen, a table from
 * g_hash_table_new(NULL, NULL), a kept file that several records share counts only for the first.
 */
uint64_t records_size(const char *path, GHashTable *seen);
/* What all records take, as a running count that needs no walk. It is only roughly right. */
uint64_t records_usage(void);
/* Counts anew, and deletes the kept files that no record has any more. */
void records_recount(void);
/* Deletes a record and whatever lies beside it. */
int records_delete(const char *path);
/*
 * Whether a session still writes it, or -errno. It opens and closes the file, which drops the
 * caller's POSIX locks on it: do not ask about a record that this process has open.
 */
int records_is_running(const char *path);
/* Finds an id, a unique prefix of one, or a path. */
int records_find(const char *session, char **ret_path, struct error *err);

/*
 * The writer. Rows become durable at record_commit(). After any failure the remaining calls do
 * nothing, record_commit() keeps returning that failure, and the record reads as incomplete. It
 * writes no file outside the record's directory.
 */
struct record_writer;

/*
 * @mask returns a copy of its words with the secrets in them hidden. The writer puts every command
 * line, prompt and URL through it, so that no caller can forget to.
 */
int record_create(const char *path, const struct session_info *info,
		  char **(*mask)(char *const *argv), struct record_writer **ret, struct error *err);
void record_add_event(struct record_writer *writer, const struct event *event);
void record_add_process(struct record_writer *writer, const struct process_row *process);
void record_add_program(struct record_writer *writer, const struct program_row *program);
void record_add_finding(struct record_writer *writer, const struct finding_row *finding);
void record_add_evidence(struct record_writer *writer, const struct evidence_row *evidence);
void record_add_frame(struct record_writer *writer, int64_t finding, const struct frame *frame);
void record_add_change(struct record_writer *writer, const struct change_row *change);
void record_add_account(struct record_writer *writer, const struct account_row *row);
void record_add_traffic(struct record_writer *writer, int64_t seq, int64_t sent, int64_t received);
/* Gives an earlier event the result that its call, a blocking one, really had in the end. */
void record_set_result(struct record_writer *writer, int64_t seq, int result);
void record_set_started(struct record_writer *writer, int64_t program, enum start_state state);
void record_set_ended(struct record_writer *writer, int64_t time, int status);
int record_commit(struct record_writer *writer, struct error *err);
/* Marks the record complete, and frees @writer whatever happens. */
int record_finish(struct record_writer *writer, struct error *err);

/* The reader. It sees the record as it was when opened, even if the session goes on. */
struct record;

int record_open(const char *path, struct record **ret, struct error *err);
void record_free(struct record *record); /* Accepts NULL. */
typedef struct record Record;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

const struct session_info *record_info(const struct record *record);
const char *record_path(const struct record *record);
/* Its format. schema.sql says what the earlier ones lack. */
int record_version(const struct record *record);
/* "running", "complete" or "incomplete". */
const char *record_state(const struct record *record);

/* Each visits rows in order. A row and its strings last until the visit returns. */
typedef void event_visitor(const struct event *event, void *data);
typedef void change_visitor(const struct change_row *change, void *data);
typedef void account_visitor(const struct account_row *row, void *data);
typedef void program_visitor(const struct program_row *program, void *data);

int record_each_event(struct record *record, event_visitor *visit, void *data, struct error *err);
int record_each_event_after(struct record *record, int64_t seq, event_visitor *visit, void *data,
			    struct error *err);
int record_each_change(struct record *record, change_visitor *visit, void *data, struct error *err);
/* Only those whose content should have been kept, and was not. */
int record_each_unkept(struct record *record, change_visitor *visit, void *data, struct error *err);
int record_each_refusal(struct record *record, event_visitor *visit, void *data, struct error *err);
int record_each_program(struct record *record, program_visitor *visit, void *data,
			struct error *err);
/* In the order of their times. */
int record_each_account(struct record *record, account_visitor *visit, void *data,
			struct error *err);
/* About how many rows record_each_change() would visit. */
int64_t record_count_changes(struct record *record);
/* These visit one row, and return false if there is none. */
bool record_program(struct record *record, int64_t id, program_visitor *visit, void *data);
bool record_event(struct record *record, int64_t seq, event_visitor *visit, void *data);

/* Each finding is visited, worst first; then all evidence and every frame, unless that is NULL. */
struct finding_visitor {
	void (*finding)(const struct finding_row *finding, void *data);
	void (*evidence)(const struct evidence_row *evidence, void *data);
	void (*frame)(int64_t finding, const struct frame *frame, void *data);
};

int record_each_finding(struct record *record, const struct finding_visitor *visit, void *data,
			struct error *err);
