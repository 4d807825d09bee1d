#include "forensics/render.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "agenttrace/common/text.h"

static char *format_time(GDateTime *second, int64_t time, const char *format)
{
	g_autoptr(GDateTime) whole = second;
	g_autoptr(GDateTime) exact = whole ? g_date_time_add(whole, time % G_USEC_PER_SEC) : NULL;

	return exact ? g_date_time_format(exact, format) : g_strdup("?");
}

char *render_time(int64_t time, const char *local_format)
{
	return format_time(g_date_time_new_from_unix_local(time / G_USEC_PER_SEC), time,
			   local_format);
}

static char *render_utc(int64_t time)
{
	return format_time(g_date_time_new_from_unix_utc(time / G_USEC_PER_SEC), time,
			   "%Y-%m-%dT%H:%M:%S.%fZ");
}

void json_print_line(json_t *value)
{
	g_autofree char *text = json_dumps(value, JSON_ENSURE_ASCII);

	puts(text);
	json_decref(value);
}

json_t *json_time(int64_t time)
{
	g_autofree char *text = time ? render_utc(time) : NULL;

	return json_bytes(text);
}

json_t *json_session(const struct record *record)
{
	const struct session_info *info = record_info(record);

	return json_pack("{so so so so so so so so so so sI sI so sI}", "id", json_bytes(info->id),
			 "mode", json_bytes(info->mode), "state", json_bytes(record_state(record)),
			 "command", json_words(info->command), "cwd", json_bytes(info->cwd),
			 "project", json_bytes(info->dirs.project), "profile",
			 json_bytes(info->profile), "began", json_time(info->began), "ended",
			 json_time(info->ended), "status",
			 info->ended ? json_integer(info->status) : json_null(), "events",
			 (json_int_t)info->events, "gaps", (json_int_t)info->gaps, "record",
			 json_bytes(record_path(record)), "bytes",
			 (json_int_t)records_size(record_path(record), NULL));
}

static void add_program(const struct program_row *program, void *object)
{
	json_object_set_new(object, "argv", json_words(program->argv));
	json_object_set_new(object, "started",
			    program->state == START_UNKNOWN ? json_null()
							    : json_boolean(program->state));
}

json_t *json_event(struct record *record, const struct event *event)
{
	json_t *object =
		json_pack("{sI so si so ss ss}", "seq", (json_int_t)event->seq, "time",
			  json_time(event->time), "pid", event->pid, "exe", json_bytes(event->exe),
			  "op", op_names[event->op], "verdict", verdict_names[event->verdict]);
	g_autofree char *missing = need_format(&event->missing);

	json_set_bytes(object, "call", event->call);
	json_set_bytes(object, "path", event->path);
	json_set_bytes(object, "raw_path", event->raw_path);
	json_set_bytes(object, "new_path", event->new_path);
	if (event->started)
		record_program(record, event->started, add_program, object);
	json_set_bytes(object, "host", event->host);
	json_set_bytes(object, "addr", event->addr);
	if (event->addr)
		json_object_set_new(object, "port", json_integer(event->port));
	if (event->sent || event->received)
		json_object_update_new(object, json_pack("{sI sI}", "sent", (json_int_t)event->sent,
							 "received", (json_int_t)event->received));
	if (event->result != RESULT_UNKNOWN)
		json_object_set_new(object, "result", json_integer(event->result));
	if (event->result != RESULT_UNKNOWN && record_version(record) > 1)
		json_object_set_new(object, "predicted",
				    json_boolean(!(event->flags & EVENT_REAL_RESULT)));
	json_set_bytes(object, "error", event->result > 0 ? strerrorname_np(event->result) : NULL);
	json_set_bytes(object, "detail", event->detail);
	json_set_bytes(object, "missing", missing);
	json_set_bytes(object, "reason", event->reason);
	if (event->flags & EVENT_MASKED)
		json_object_set_new(object, "masked", json_true());
	if (event->flags & EVENT_PROBE)
		json_object_set_new(object, "probe", json_true());
	if (event->flags & EVENT_GAP)
		json_object_set_new(object, "gap", json_true());
	return object;
}

void render_fit(GString *text, size_t width)
{
	size_t columns = 0, cut = 0;

	for (const char *at = text->str; width && *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);

		if (columns + strlen("...") <= width)
			cut = (size_t)(at - text->str);
		columns += g_unichar_iswide(c) ? 2 : !g_unichar_iszerowidth(c);
		if (columns > width) {
			g_string_append(g_string_truncate(text, cut), "...");
			return;
		}
	}
}

size_t render_terminal_width(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
