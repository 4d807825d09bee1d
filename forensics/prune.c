#include "agenttrace/forensics/prune.h"

#include <stdio.h>
#include <sys/stat.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/schema/record.h"
#include "forensics/caches.h"

enum {
	/*
	 * A record is created a moment before its writer locks it, so a new one without a lock may
	 * belong to a session that is starting.
	 */
	STARTING_SECONDS = 10,
	RESCUE_DAYS = 30,
};

static int64_t last_activity(const char *path, bool *ret_is_starting)
{
	g_autoptr(Record) record = NULL;
	struct stat st = { 0 };

	stat(path, &st);
	*ret_is_starting =
		!st.st_size && st.st_mtime + STARTING_SECONDS > g_get_real_time() / G_USEC_PER_SEC;
	if (record_open(path, &record, &(struct error){ 0 }) < 0)
		return time_of(&st.st_mtim);
	return MIN(record_info(record)->ended ?: G_MAXINT64, time_of(&st.st_mtim));
}

/* A session's record, or a private cache. */
struct item {
	const char *path;
	bool is_cache;
	bool is_starting;
	int64_t last_used;
	uint64_t size;
};

static int compare_items(const void *first, const void *second)
{
	const struct item *a = first, *b = second;

	return (a->last_used > b->last_used) - (a->last_used < b->last_used);
}

static GArray *list_items(const GPtrArray *records, const GPtrArray *caches)
{
	GArray *items = g_array_new(FALSE, FALSE, sizeof(struct item));

	FOR_EACH_PTR(const char, path, records) {
		struct item item = { path };

		item.last_used = last_activity(path, &item.is_starting);
		g_array_append_val(items, item);
	}
	FOR_EACH_PTR(const char, path, caches) {
		struct stat st = { 0 };

		lstat(path, &st);
		g_array_append_vals(
			items,
			&(struct item){ path, true, false, time_of(&st.st_mtim), cache_size(path) },
			1);
	}
	g_array_sort(items, compare_items);

	/* A file that sessions share is freed with the newest of them. */
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (guint i = items->len; i-- > 0;) {
		struct item *item = &g_array_index(items, struct item, i);

		item->size = item->is_cache ? item->size : records_size(item->path, seen);
	}
	return items;
}

/* What undo replaced may be the only copy of the user's own work. */
static bool holds_a_rescue(const struct item *item)
{
	return !item->is_cache &&
	       g_get_real_time() - records_last_rescue(item->path) < RESCUE_DAYS * G_TIME_SPAN_DAY;
}

/* Returns 1 if it is gone, or would be, and 0 if it is spared. */
static int delete_item(const struct item *item, bool dry_run)
{
	AUTO_CLOSE int lock = item->is_cache ? cache_lock(item->path) : -1;

	if (item->is_cache ? lock < 0 : item->is_starting || records_is_running(item->path) > 0)
		return 0;

	int r = dry_run ? 0 : (item->is_cache ? cache_delete : records_delete)(item->path);
	g_autofree char *name = text_printable(path_name(item->path));

	if (r < 0)
		return r;
	printf("%s %s%.*s\n", dry_run ? "would delete" : "deleted",
	       item->is_cache ? "the cache " : "",
	       (int)(strlen(name) - (item->is_cache ? 0 : strlen(".db"))), name);
	return 1;
}

int prune_sessions(const struct prune_limits *limits, struct error *err)
{
	g_autoptr(GPtrArray) records = records_list();
	g_autoptr(GPtrArray) caches = caches_list();
	g_autoptr(GArray) items = list_items(records, caches);
	uint64_t total = 0, freed = 0;
	int counts[2] = { 0 }; /* sessions, caches */
	int rescues = 0;

	for (guint i = 0; i < items->len; i++)
		total += g_array_index(items, struct item, i).size;
	for (guint i = 0; i < items->len; i++) {
		const struct item *item = &g_array_index(items, struct item, i);
		bool is_due = g_get_real_time() - item->last_used > limits->age ||
			      total - freed > limits->bytes;
		bool is_rescue = is_due && holds_a_rescue(item);
		int r = is_due && !is_rescue ? delete_item(item, limits->dry_run) : 0;

		if (r < 0)
			return error_errno(err, r, "cannot delete %s", item->path);
		freed += r ? item->size : 0;
		counts[item->is_cache] += r;
		rescues += is_rescue;
	}
	if (rescues)
		printf("%d session%s spared for %d days, as undo kept what it replaced there\n",
		       rescues, rescues == 1 ? " is" : "s are", RESCUE_DAYS);
	if (!limits->dry_run)
		records_recount();

	g_autofree char *amount = text_size(freed);
	g_autofree char *rest = text_size(total - freed);
	g_autofree char *also =
		g_strdup_printf(" and %d cache%s", counts[1], text_plural(counts[1]));

	printf("%s %d session%s%s, %s; that leaves %s\n",
	       limits->dry_run ? "would delete" : "deleted", counts[0], text_plural(counts[0]),
	       counts[1] ? also : "", amount, rest);
	return 0;
}
