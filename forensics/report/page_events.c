/*
 * Every event, for the page's filters and its timeline. They are numbers of variable length,
 * deflated, in base64. page/decode.js reads them, and has the layout.
 */
#include <zlib.h>

#include "agenttrace/common/text.h"
#include "forensics/labels.h"
#include "forensics/report/parts.h"

enum {
	MOST_EVENTS = 2000000,
	MOST_BYTES = 24 << 20, /* once deflated */
	SLOTS = 1 << 15,       /* a text is sent again if another has taken its slot */
	CHUNK_BYTES = 3 << 16, /* a multiple of 3, so that its base64 has no padding */
	LONGEST_TEXT = 1000,
	MOST_ERRNO = 134,
};

struct page_events {
	struct report *report;
	json_t *chunks;
	z_stream stream;
	GString *plain;
	int64_t count, last_seq, last_time;
	int64_t process, program; /* of the last event */
	char *caller;		  /* the text for those two */
	char *slots[SLOTS];
	uint8_t deflated[CHUNK_BYTES];
};

static void *start(struct report *report)
{
	struct page_events *events = g_new0(struct page_events, 1);

	events->report = report;
	events->chunks = json_array();
	events->plain = g_string_new(NULL);
	events->last_time = report->session->began;
	events->stream = (z_stream){ .next_out = events->deflated, .avail_out = CHUNK_BYTES };
	if (deflateInit(&events->stream, Z_BEST_SPEED) != Z_OK)
		g_error("out of memory");
	return events;
}

static void deflate_plain(struct page_events *events, int flush)
{
	z_stream *stream = &events->stream;

	stream->next_in = (uint8_t *)events->plain->str;
	stream->avail_in = (unsigned)events->plain->len;
	for (bool is_full = true; is_full;) {
		deflate(stream, flush);
		is_full = !stream->avail_out;
		if (!is_full && flush != Z_FINISH)
			break;

		g_autofree char *text =
			g_base64_encode(events->deflated, CHUNK_BYTES - stream->avail_out);

		json_array_append_new(events->chunks, json_string_nocheck(text));
		stream->next_out = events->deflated;
		stream->avail_out = CHUNK_BYTES;
	}
	g_string_truncate(events->plain, 0);
}

static void put_number(GString *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		g_string_append_c(out, (char)(number | 0x80));
	g_string_append_c(out, (char)number);
}

static void put_text(struct page_events *events, const char *text)
{
	unsigned slot = g_str_hash(text) % SLOTS;
	bool is_new = !streq(events->slots[slot], text);

	put_number(events->plain, 2 * slot + is_new);
	if (!is_new)
		return;

	g_autofree char *printable = g_utf8_validate(text, -1, NULL) ? NULL : text_printable(text);
	size_t length = strnlen(printable ?: text, LONGEST_TEXT);

	put_number(events->plain, length);
	g_string_append_len(events->plain, printable ?: text, (gssize)length);
	g_free(events->slots[slot]);
	events->slots[slot] = g_strndup(text, LONGEST_TEXT);
}

static void put_caller(struct page_events *events, const struct event *event)
{
	if (!events->caller || event->process != events->process ||
	    event->program != events->program) {
		g_autofree char *name = text_printable(event->name);
		g_autofree char *exe = text_printable(event->exe ?: "");

		g_free(events->caller);
		events->caller = g_strdup_printf("%d\t%s\t%s", event->pid, name, exe);
		events->process = event->process;
		events->program = event->program;
	}
	put_text(events, events->caller);
}

static void add(void *state, const struct event *event, int step)
{
	struct page_events *events = state;

	if (events->count >= MOST_EVENTS || events->stream.total_out > MOST_BYTES)
		return;

	bool is_plain = event->op <= OP_EXEC && event->path && !event->new_path;
	g_autofree char *target = is_plain ? NULL : event_target(NULL, event);
	g_autofree char *label =
		event->result > 0 ? NULL : command_label_of(events->report->record, event->started);
	int64_t later = event->time - events->last_time;
	GString *out = events->plain;

	put_number(out, (uint64_t)(event->seq - events->last_seq));
	put_number(out, 2 * (uint64_t)ABS(later) + (later < 0));
	put_number(out, event->op | event->verdict << 4);
	put_number(out, (uint64_t)CLAMP(event->result, 0, MOST_ERRNO));
	put_number(out, (uint64_t)step);
	put_caller(events, event);
	put_text(events, target ?: event->path);
	put_text(events, event->reason ?: label ?: "");
	events->count++;
	events->last_seq = event->seq;
	events->last_time = event->time;
	if (out->len >= CHUNK_BYTES)
		deflate_plain(events, Z_NO_FLUSH);
}

static json_t *json_names(const char *const *names, int count)
{
	json_t *list = json_array();

	for (int i = 0; i < count; i++)
		json_array_append_new(list, json_string(names[i]));
	return list;
}

static void finish(void *state)
{
	g_autofree struct page_events *events = state;
	const char *errors[MOST_ERRNO + 1] = { "" };

	for (int error = 1; error <= MOST_ERRNO; error++)
		errors[error] = strerrorname_np(error) ?: "error";
	deflate_plain(events, Z_FINISH);
	json_object_set_new(events->report->json, "page",
			    json_pack("{sI so so so so}", "count", (json_int_t)events->count, "ops",
				      json_names(op_names, OP_COUNT), "verdicts",
				      json_names(verdict_names, VERDICT_COUNT), "errors",
				      json_names(errors, MOST_ERRNO + 1), "events",
				      events->chunks));
	deflateEnd(&events->stream);
	FOR_EACH(slot, events->slots)
		g_free(*slot);
	g_free(events->caller);
	g_string_free(events->plain, TRUE);
}

const struct event_part page_events_part = { start, add, finish };
