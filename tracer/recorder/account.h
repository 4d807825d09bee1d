/* Prompts, tool calls and results out of one transcript, by the SQL in a pack's "account" lines. */
#pragma once

#include "agenttrace/schema/record.h"

/* @visit gets each row once, and none from before the session. */
struct account *account_new(const char *pack, const struct session_info *session, int64_t program,
			    account_visitor *visit, void *data);

/* A line that is no JSON, or of which the pack knows nothing, gives no row. */
void account_read_line(struct account *account, const char *line);
/* Returns false if it cannot be read just now. With @has_log, it has a write-ahead log. */
bool account_read_database(struct account *account, const char *path, bool has_log, int64_t since);
