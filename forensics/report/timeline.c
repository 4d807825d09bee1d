/*
 * The page's timeline and event table. Equal events become one row, so that the page stays small.
 */
#include "forensics/report/model.h"

enum {
	BUCKETS = 240,
	FIRST_BUCKET_MICROSECONDS = 100,
	/* Reads far outnumber other events, and under one shared limit would crowd them out. */
	MOST_READ_ROWS = 20000,
	MOST_OTHER_ROWS = 20000,
	LONGEST_TARGET = 400,
};

enum lane {
	LANE_READ,
	LANE_CHANGE,
	LANE_EXEC,
	LANE_NETWORK,
	LANE_REFUSED,
	LANE_COUNT,
};

struct timeline {
	struct record *record;
	int64_t bucket_length;
	int64_t buckets[BUCKETS][LANE_COUNT];
	int last_bucket;
	GHashTable *counts; /* by key; each is a number in a row */
	json_t *rows;
	int rows_of[2];
	int64_t left_out;
	GString *key;
};

struct timeline *timeline_new(struct record *record)
{
	struct timeline *timeline = g_new0(struct timeline, 1);

	timeline->record = record;
	timeline->bucket_length = FIRST_BUCKET_MICROSECONDS;
	timeline->counts = string_table_new(NULL);
	timeline->rows = json_array();
	timeline->key = g_string_new(NULL);
	return timeline;
}

static enum lane lane_of(const struct event *event)
{
	if (event->verdict != VERDICT_ALLOW)
		return LANE_REFUSED;
	if (event->op == OP_READ || event->op == OP_LIST)
		return LANE_READ;
	if (op_changes_files(event->op))
		return LANE_CHANGE;
	return event->op == OP_EXEC || event->op == OP_OTHER ? LANE_EXEC : LANE_NETWORK;
}

/*
 * The number of buckets is fixed, and the last event's time is not known in advance. So when an
 * event falls past the last bucket, neighbours are merged and each bucket's length doubles.
 */
static void add_to_bucket(struct timeline *timeline, int64_t time, enum lane lane)
{
	for (; time / timeline->bucket_length >= BUCKETS;
	     timeline->bucket_length *= 2, timeline->last_bucket /= 2)
		for (int i = 0; i < BUCKETS; i++)
			for (int each = 0; each < LANE_COUNT; each++)
				timeline->buckets[i][each] =
					i < BUCKETS / 2 ? timeline->buckets[2 * i][each] +
								  timeline->buckets[2 * i + 1][each]
							: 0;

	int bucket = (int)(time / timeline->bucket_length);

	timeline->buckets[bucket][lane]++;
	timeline->last_bucket = MAX(timeline->last_bucket, bucket);
}

static char *target_of(const struct timeline *timeline, const struct event *event)
{
	char *target =
		event->result > 0 ? NULL : command_label_of(timeline->record, event->started);

	target = target ?: event_target(&record_info(timeline->record)->dirs, event);
	shorten(target, LONGEST_TARGET);
	return target;
}

void timeline_add(struct timeline *timeline, const struct event *event)
{
	int64_t time = event->time - record_info(timeline->record)->began;
	enum lane lane = lane_of(event);
	bool is_read = lane == LANE_READ && !(event->flags & EVENT_FLAGGED);
	g_autofree char *target = target_of(timeline, event);
	const char *outcome = lane == LANE_REFUSED ? verdict_names[event->verdict]
			      : event->result > 0  ? strerrorname_np(event->result) ?: "error"
						   : "";

	add_to_bucket(timeline, time, lane);
	g_string_printf(timeline->key, "%s %d %s %s", event->name, event->op, outcome, target);

	json_t *count = g_hash_table_lookup(timeline->counts, timeline->key->str);

	if (!count && timeline->rows_of[is_read] >= (is_read ? MOST_READ_ROWS : MOST_OTHER_ROWS)) {
		timeline->left_out++;
		return;
	}
	if (!count) {
		count = json_integer(0);
		timeline->rows_of[is_read]++;
		g_hash_table_insert(timeline->counts, g_strdup(timeline->key->str), count);
		json_array_append_new(timeline->rows,
				      json_pack("[IIiososo]", (json_int_t)event->seq,
						(json_int_t)time, event->pid,
						json_bytes(event->name), op_names[event->op],
						json_bytes(target), outcome, count));
	}
	json_integer_set(count, json_integer_value(count) + 1);
}

void timeline_finish(struct timeline *timeline, json_t *report)
{
	json_t *buckets = json_array();

	for (int i = 0; i <= timeline->last_bucket; i++) {
		json_t *bucket = json_array();

		FOR_EACH(count, timeline->buckets[i])
			json_array_append_new(bucket, json_integer(*count));
		json_array_append_new(buckets, bucket);
	}
	json_object_set_new(report, "page",
			    json_pack("{sI so so sI}", "bucket",
				      (json_int_t)timeline->bucket_length, "timeline", buckets,
				      "rows", timeline->rows, "left_out",
				      (json_int_t)timeline->left_out));
	g_string_free(timeline->key, TRUE);
	g_hash_table_unref(timeline->counts);
	g_free(timeline);
}
