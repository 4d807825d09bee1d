/* What the session changed and read, by its events, in bounded memory. */
#include "agenttrace/common/path.h"
#include "forensics/report/parts.h"
#include "forensics/report/paths.h"
#include "forensics/report/touched.h"

enum {
	MOST_CHANGES = 100000, /* paths that are followed one by one */
	MOST_READS = 20000,
	MOST_LISTED = 2000, /* in each list; the rest is folded into directories, or counted */
	MOST_GAPS = 100,
};

struct files {
	struct report *report;
	GHashTable *fates;
	int64_t room;
	GHashTable *reads; /* path, or tree -> calls */
	json_t *gaps;	   /* program -> calls */
};

static void *start(struct report *report)
{
	struct files files = { report, string_table_new(g_free), MOST_CHANGES,
			       string_table_new(g_free), json_object() };

	return g_memdup2(&files, sizeof(files));
}

static void note_change(const char *path, struct fate touch, void *data)
{
	struct files *files = data;

	files->report->omitted += !fates_note(files->fates, path, touch, &files->room);
}

static void note_read(struct files *files, const char *path)
{
	if (!path || *path != '/' || path_is_within(path, files->report->session->dirs.project))
		return;

	size_t length = paths_system_tree(path);
	char tree[256];

	if (length && length + sizeof("/**") <= sizeof(tree)) {
		memcpy(mempcpy(tree, path, length), "/**", sizeof("/**"));
		path = tree;
	}

	int64_t *calls = g_hash_table_lookup(files->reads, path);

	if (!calls && g_hash_table_size(files->reads) < MOST_READS)
		g_hash_table_insert(files->reads, g_strdup(path), calls = g_new0(int64_t, 1));
	++*(calls ?: &files->report->omitted);
}

static void note_gap(struct files *files, const struct event *event)
{
	const char *key = json_object_size(files->gaps) < MOST_GAPS ? event->exe ?: "a process"
								    : "other programs";

	json_object_set_new_nocheck(files->gaps, key,
				    json_integer(json_count(files->gaps, key) + 1));
}

static void add(void *files, const struct event *event, int step)
{
	if (event->flags & EVENT_GAP)
		note_gap(files, event);
	else if (event->op != OP_READ && event->op != OP_LIST)
		event_each_touch(event, note_change, files);
	else if (event_succeeded(event) && !(event->flags & (EVENT_FOREIGN | EVENT_NEEDS_NO_RULE)))
		note_read(files, event->path);
}

struct listing {
	struct report *report;
	json_t *list;
	const char *unit;
};

static void add_line(const char *path, int64_t amount, const void *unused, void *data)
{
	const struct listing *listing = data;
	json_t *entry = json_array_size(listing->list) < MOST_LISTED ? json_object() : NULL;

	listing->report->omitted += !entry;
	if (!entry)
		return;
	json_set_bytes(entry, "path", path);
	json_add(entry, listing->unit, amount);
	json_array_append_new(listing->list, entry);
}

static json_t *list_paths(const struct files *files, GArray *paths, const char *root,
			  const char *unit)
{
	struct listing listing = { files->report, json_array(), unit };

	paths_fold(paths, root, MOST_LISTED, add_line, &listing);
	return listing.list;
}

static json_t *list_changes(const struct files *files, bool in_project)
{
	static const char *const kinds[] = { "created", "deleted", "changed" };
	const struct dirs *dirs = &files->report->session->dirs;
	json_t *lists = json_object();

	FOR_EACH(kind, kinds) {
		g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(struct listed));
		GHashTableIter each;
		void *path, *fate;

		for (g_hash_table_iter_init(&each, files->fates);
		     g_hash_table_iter_next(&each, &path, &fate);)
			if (streq(fate_name(fate), *kind) &&
			    path_is_within(path, dirs->project) == in_project &&
			    !fate_is_temporary(fate, path, dirs))
				g_array_append_vals(paths, &(struct listed){ path, 1 }, 1);
		json_object_set_new(
			lists, *kind,
			list_paths(files, paths, in_project ? dirs->project : dirs->home, "files"));
	}
	return lists;
}

static json_int_t count_temporary(const struct files *files)
{
	json_int_t count = 0;
	GHashTableIter each;
	void *path, *fate;

	for (g_hash_table_iter_init(&each, files->fates);
	     g_hash_table_iter_next(&each, &path, &fate);)
		count += fate_is_temporary(fate, path, &files->report->session->dirs);
	return count;
}

/* Lists what the session read, less the files that it had created itself. */
static json_t *list_reads(const struct files *files)
{
	g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(struct listed));
	GHashTableIter each;
	void *path, *calls;

	for (g_hash_table_iter_init(&each, files->reads);
	     g_hash_table_iter_next(&each, &path, &calls);) {
		const struct fate *fate = g_hash_table_lookup(files->fates, path);

		if (!fate || fate->existed)
			g_array_append_vals(paths, &(struct listed){ path, *(int64_t *)calls }, 1);
	}
	return list_paths(files, paths, files->report->session->dirs.home, "calls");
}

static void finish(void *state)
{
	g_autofree struct files *files = state;
	const struct report *report = files->report;
	const char *program;
	json_t *count;

	json_object_set_new(report->json, "files",
			    json_pack("{so so sI}", "project", list_changes(files, true),
				      "elsewhere", list_changes(files, false), "temporary",
				      count_temporary(files)));
	json_object_set_new(report->json, "reads", list_reads(files));
	json_object_foreach(files->gaps, program, count)
		report_add_gap(report, "unseen", "%lld calls of %s could not be seen into.",
			       json_integer_value(count), program);
	json_decref(files->gaps);
	g_hash_table_unref(files->reads);
	g_hash_table_unref(files->fates);
}

const struct event_part files_part = { start, add, finish };
