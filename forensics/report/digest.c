/*
 * The page's timeline and event table. Equal events become one row, so that the page stays small.
 */
#include "forensics/report/model.h"

enum {
	BUCKETS = 240,
	FIRST_BUCKET_MICROSECONDS = 100,
	/* Reads get a budget of their own, or they would crowd out the rest. */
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

struct digest {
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

struct digest *digest_new(struct record *record)
{
	struct digest *digest = g_new0(struct digest, 1);

	digest->record = record;
	digest->bucket_length = FIRST_BUCKET_MICROSECONDS;
	digest->counts = string_table_new(NULL);
	digest->rows = json_array();
	digest->key = g_string_new(NULL);
	return digest;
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

/* We learn how long the session was only at its end, so the buckets double as they fill. */
static void add_to_timeline(struct digest *digest, int64_t time, enum lane lane)
{
	for (; time / digest->bucket_length >= BUCKETS;
	     digest->bucket_length *= 2, digest->last_bucket /= 2)
		for (int i = 0; i < BUCKETS; i++)
			for (int each = 0; each < LANE_COUNT; each++)
				digest->buckets[i][each] =
					i < BUCKETS / 2 ? digest->buckets[2 * i][each] +
								  digest->buckets[2 * i + 1][each]
							: 0;

	int bucket = (int)(time / digest->bucket_length);

	digest->buckets[bucket][lane]++;
	digest->last_bucket = MAX(digest->last_bucket, bucket);
}

static char *target_of(const struct digest *digest, const struct event *event)
{
	char *target = event->result > 0 ? NULL : command_label_of(digest->record, event->started);

	target = target ?: event_target(&record_info(digest->record)->dirs, event);
	shorten(target, LONGEST_TARGET);
	return target;
}

void digest_add(struct digest *digest, const struct event *event)
{
	int64_t time = event->time - record_info(digest->record)->began;
	enum lane lane = lane_of(event);
	bool is_read = lane == LANE_READ && !(event->flags & EVENT_FLAGGED);
	g_autofree char *target = target_of(digest, event);
	const char *outcome = lane == LANE_REFUSED ? verdict_names[event->verdict]
			      : event->result > 0  ? strerrorname_np(event->result) ?: "error"
						   : "";

	add_to_timeline(digest, time, lane);
	g_string_printf(digest->key, "%s %d %s %s", event->name, event->op, outcome, target);

	json_t *count = g_hash_table_lookup(digest->counts, digest->key->str);

	if (!count && digest->rows_of[is_read] >= (is_read ? MOST_READ_ROWS : MOST_OTHER_ROWS)) {
		digest->left_out++;
		return;
	}
	if (!count) {
		count = json_integer(0);
		digest->rows_of[is_read]++;
		g_hash_table_insert(digest->counts, g_strdup(digest->key->str), count);
		json_array_append_new(digest->rows,
				      json_pack("[IIiososo]", (json_int_t)event->seq,
						(json_int_t)time, event->pid,
						json_bytes(event->name), op_names[event->op],
						json_bytes(target), outcome, count));
	}
	json_integer_set(count, json_integer_value(count) + 1);
}

void digest_finish(struct digest *digest, json_t *report)
{
	json_t *buckets = json_array();

	for (int i = 0; i <= digest->last_bucket; i++) {
		json_t *bucket = json_array();

		FOR_EACH(count, digest->buckets[i])
			json_array_append_new(bucket, json_integer(*count));
		json_array_append_new(buckets, bucket);
	}
	json_object_set_new(report, "page",
			    json_pack("{sI so so sI}", "bucket", (json_int_t)digest->bucket_length,
				      "timeline", buckets, "rows", digest->rows, "left_out",
				      (json_int_t)digest->left_out));
	g_string_free(digest->key, TRUE);
	g_hash_table_unref(digest->counts);
	g_free(digest);
}
