#include "agenttrace/common/amounts.h"
#include "agenttrace/common/text.h"
#include "agenttrace/schema/kept.h"
#include "cli/cli.h"

#define VARIABLE "AGENTTRACE_DISK_BUDGET"

enum {
	WARN_AT_PERCENT = 80,
	MOST_REASONS = 4,
};

static int64_t budget(void)
{
	const char *text = g_getenv(VARIABLE);

	return (int64_t)amount_parse_size(text && *text ? text : "10G");
}

int cli_budget_room(int64_t *ret, struct error *err)
{
	if (budget() < 0) {
		error_set(err, -EINVAL, VARIABLE " is \"%s\", which is not a size",
			  g_getenv(VARIABLE));
		return error_hint(err, -EINVAL, "write it like 500M or 20G");
	}
	*ret = budget() - (int64_t)records_usage();
	return 0;
}

struct unkept {
	char *why;
	char *first;
	GHashTable *paths;
};

static void add_unkept(const struct change_row *row, void *data)
{
	struct unkept *each = data;

	while (each < (struct unkept *)data + MOST_REASONS - 1 && each->why &&
	       !streq(each->why, row->why_not))
		each++;
	if (!row->path || !row->why_not)
		return;
	if (!each->why)
		*each = (struct unkept){ g_strdup(row->why_not), g_strdup(row->path),
					 string_table_new(NULL) };
	g_hash_table_add(each->paths, g_strdup(row->path));
}

static void name_unkept(struct record *record)
{
	struct unkept reasons[MOST_REASONS] = { 0 };

	record_each_unkept(record, add_unkept, reasons, &(struct error){ 0 });
	FOR_EACH(each, reasons) {
		if (!each->why)
			break;

		guint others = g_hash_table_size(each->paths) - 1;
		g_autofree char *more = g_strdup_printf(" and %u more", others);

		say("undo cannot bring back %s%s: %s", each->first, others ? more : "", each->why);
		g_hash_table_unref(each->paths);
		g_free(each->first);
		g_free(each->why);
	}
}

void cli_budget_report(struct record *record)
{
	g_autofree char *directory = records_directory();
	struct stat st = { 0 };

	name_unkept(record);
	stat(record_path(record), &st);

	int64_t used = kept_count(directory, st.st_blocks * S_BLKSIZE);

	if (used < budget() / 100 * WARN_AT_PERCENT)
		return;

	g_autofree char *amount = text_size((uint64_t)used);
	g_autofree char *most = text_size((uint64_t)budget());

	say("records and copies take %s of their budget of %s; past it, undo keeps only small files",
	    amount, most);
	say("hint: free some with `agenttrace prune --older-than 30d`, or raise " VARIABLE);
}
