#include "agenttrace/forensics/listing.h"

#include <stdio.h>
#include <sys/stat.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"

enum {
	/*
	 * A record is created a moment before its writer locks it, so a new one without a lock may
	 * belong to a session that is starting.
	 */
	STARTING_SECONDS = 10,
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

int prune_sessions(const struct prune_limits *limits, struct error *err)
{
	g_autoptr(GPtrArray) paths = records_list();
	uint64_t total = 0, freed = 0;
	int count = 0;

	FOR_EACH_PTR(const char, path, paths)
		total += records_size(path);
	FOR_EACH_PTR(const char, path, paths) {
		bool is_starting;
		int64_t age = g_get_real_time() - last_activity(path, &is_starting);
		uint64_t size = records_size(path);

		if (is_starting || records_is_running(path) > 0 ||
		    (age <= limits->age && total - freed <= limits->bytes))
			continue;

		int r = limits->dry_run ? 0 : records_delete(path);
		g_autofree char *name = text_printable(path_name(path));

		if (r < 0)
			return error_errno(err, r, "cannot delete %s", path);
		printf("%s %.*s\n", limits->dry_run ? "would delete" : "deleted",
		       (int)(strlen(name) - strlen(".db")), name);
		freed += size;
		count++;
	}

	g_autofree char *amount = text_size(freed);
	g_autofree char *rest = text_size(total - freed);

	printf("%s %d session%s, %s; that leaves %s\n",
	       limits->dry_run ? "would delete" : "deleted", count, text_plural(count), amount,
	       rest);
	return 0;
}
