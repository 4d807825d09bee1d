#include "agenttrace/forensics/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "forensics/render.h"

enum {
	FOLLOW_MICROSECONDS = 100000,
};

#define SESSION_COLUMNS "%-22s  %-16s  %-7s  %-10s  %8s  %8s  %-16s  "

static void print_session(const struct record *record)
{
	const struct session_info *info = record_info(record);
	g_autofree char *began = render_time(info->began, "%Y-%m-%d %H:%M");
	g_autofree char *state = info->closed ? g_strdup_printf("exit %d", info->status)
					      : g_strdup(record_state(record));
	g_autofree char *events = g_strdup_printf("%" PRId64, info->events);
	g_autofree char *size = text_size(records_size(record_path(record), NULL));
	g_autofree char *command = text_join(info->command);
	g_autofree char *row =
		g_strdup_printf(SESSION_COLUMNS "%s", info->id, began, info->mode, state, events,
				size, path_name(info->dirs.project ?: "-"), command);
	g_autoptr(GString) line = g_string_new(NULL);

	text_append(line, row, "");
	render_fit(line, render_terminal_width());
	puts(line->str);
}

int list_sessions(bool json)
{
	g_autoptr(GPtrArray) paths = records_list();
	int unreadable = 0;

	if (!json && !paths->len)
		say("there are no sessions yet; record one with: agenttrace record -- COMMAND");
	else if (!json)
		printf(SESSION_COLUMNS "COMMAND\n", "SESSION", "BEGAN", "MODE", "STATE", "EVENTS",
		       "SIZE", "PROJECT");
	FOR_EACH_PTR(const char, path, paths) {
		g_autoptr(Record) record = NULL;
		struct error err;

		if (record_open(path, &record, &err) < 0) {
			say("%s", err.message);
			unreadable++;
		} else if (json) {
			json_print_line(json_session(record));
		} else {
			print_session(record);
		}
	}
	return unreadable;
}

struct listing {
	struct record *record;
	const struct event_filter *filter;
	bool json;
	int64_t seq; /* of the last event */
};

static bool is_by(const struct event *event, const char *process)
{
	if (!process[strspn(process, G_CSET_DIGITS)])
		return event->pid == strtol(process, NULL, 10);
	return streq(event->name, process) || streq(event->exe, process) ||
	       (event->exe && streq(path_name(event->exe), process));
}

static bool passes(const struct listing *listing, const struct event *event)
{
	const struct event_filter *filter = listing->filter;
	int64_t time = event->time - record_info(listing->record)->began;

	if (time < filter->since || time > filter->until ||
	    (filter->steps && steps_explain(filter->steps, event) != filter->step) ||
	    (filter->ops && !(filter->ops & 1U << event->op)) ||
	    (filter->verdicts && !(filter->verdicts & 1U << event->verdict)) ||
	    (filter->process && !is_by(event, filter->process)))
		return false;
	return !filter->glob || (event->path && glob_match(filter->glob, event->path)) ||
	       (event->new_path && glob_match(filter->glob, event->new_path));
}

static void append_argv(const struct program_row *program, void *row)
{
	g_autofree char *line = text_join(program->argv);

	g_string_append_printf(row, "  [%s]", line);
}

static void print_event(const struct listing *listing, const struct event *event)
{
	g_autofree char *time = render_time(event->time, "%H:%M:%S.%f");
	g_autofree char *target = event_target(NULL, event);
	g_autoptr(GString) row = g_string_new(NULL);

	g_string_printf(row, "%6" PRId64 " %.12s %7d %-12s %-7s %s", event->seq, time, event->pid,
			event->program ? event->name : "-", op_names[event->op], target);
	if (event->started)
		record_program(listing->record, event->started, append_argv, row);
	if (event->host && event->op != OP_DNS)
		g_string_append_printf(row, " (%s)", event->addr ?: "?");
	if (event->result > 0)
		g_string_append_printf(row, "  %s", strerrorname_np(event->result) ?: "error");
	if (event->verdict != VERDICT_ALLOW)
		g_string_append_printf(row, "  %s", verdict_names[event->verdict]);
	if (event->flags & EVENT_GAP)
		g_string_append_printf(row, "  GAP: %s", event->detail ?: "");

	g_autofree char *line = text_printable(row->str);

	puts(line);
}

static void print_json_event(struct record *record, const struct event *event)
{
	json_t *object = json_event(record, event);

	json_set_bytes(object, "session", record_info(record)->id);
	json_print_line(object);
}

static void list_event(const struct event *event, void *data)
{
	struct listing *listing = data;

	listing->seq = event->seq;
	if (!passes(listing, event))
		return;
	if (listing->json)
		print_json_event(listing->record, event);
	else
		print_event(listing, event);
}

int list_events(struct record *record, const struct event_filter *filter, bool json,
		struct error *err)
{
	return record_each_event(record, list_event, &(struct listing){ record, filter, json },
				 err);
}

/* The record is closed between looks, or its writer could never fold the log in. */
static int list_news(const char *path, struct listing *listing, bool *ret_running,
		     struct error *err)
{
	g_autoptr(Record) record = NULL;
	int r = record_open(path, &record, err);

	if (r < 0)
		return r;
	listing->record = record;
	*ret_running = record_info(record)->running;
	return record_each_event_after(record, listing->seq, list_event, listing, err);
}

int follow_events(const char *record, const struct event_filter *filter, bool json,
		  struct error *err)
{
	struct listing listing = { NULL, filter, json };

	for (bool running;; g_usleep(FOLLOW_MICROSECONDS)) {
		int r = list_news(record, &listing, &running, err);

		if (fflush(stdout) != 0 || r < 0 || !running)
			return r;
	}
}
