/* What the session changed, read and contacted, in bounded memory. */
#include "agenttrace/common/path.h"
#include "forensics/report/model.h"

enum {
	MOST_CHANGES = 100000, /* paths that are followed one by one */
	MOST_READS = 20000,
	MOST_HOSTS = 2000,
	MOST_LISTED = 2000, /* in each list; the rest is folded into directories, or counted */
	MOST_GAPS = 100,
};

struct path_history {
	bool existed;
	bool exists;
};

struct activity {
	const struct session_info *session;
	GHashTable *changes;
	GHashTable *reads; /* path, or tree -> calls */
	json_t *hosts;	   /* by key */
	json_t *gaps;
	int64_t omitted;
};

struct activity *activity_new(const struct session_info *session)
{
	struct activity *activity = g_new0(struct activity, 1);

	*activity = (struct activity){ session, string_table_new(g_free), string_table_new(g_free),
				       json_object(), json_object() };
	return activity;
}

static void *entry_for(struct activity *activity, GHashTable *table, const char *key, guint most,
		       size_t size, bool *ret_new)
{
	void *entry = g_hash_table_lookup(table, key);

	*ret_new = !entry && g_hash_table_size(table) < most;
	if (*ret_new)
		g_hash_table_insert(table, g_strdup(key), entry = g_malloc0(size));
	activity->omitted += !entry;
	return entry;
}

static void note_change(struct activity *activity, const char *path, bool existed, bool exists)
{
	if (!path || *path != '/' || path_is_within(path, "/proc") ||
	    (path_is_within(path, "/dev") && !path_is_within(path, "/dev/shm")))
		return;

	bool is_new;
	struct path_history *history = entry_for(activity, activity->changes, path, MOST_CHANGES,
						 sizeof(*history), &is_new);

	if (history)
		*history = (struct path_history){ is_new ? existed : history->existed, exists };
}

/* The length of the part of @path that names installed software or the kernel, or 0. */
static size_t system_tree_length(const char *path)
{
	static const char *const trees[] = { "/usr", "/proc", "/sys", "/dev",  "/lib",	  "/lib64",
					     "/bin", "/opt",  "/nix", "/snap", "/etc/ssl" };
	const char *packages = strstr(path, "/node_modules/");

	FOR_EACH(tree, trees)
		if (path[1] == (*tree)[1] && path_is_within(path, *tree))
			return strlen(*tree);
	return packages ? (size_t)(packages - path) + strlen("/node_modules") : 0;
}

static void note_read(struct activity *activity, const char *path)
{
	if (!path || *path != '/' || path_is_within(path, activity->session->dirs.project))
		return;

	size_t length = system_tree_length(path);
	char tree[256];
	bool is_new;

	if (length && length + sizeof("/**") <= sizeof(tree)) {
		memcpy(mempcpy(tree, path, length), "/**", sizeof("/**"));
		path = tree;
	}

	int64_t *calls =
		entry_for(activity, activity->reads, path, MOST_READS, sizeof(*calls), &is_new);

	if (calls)
		++*calls;
}

static void note_host(struct activity *activity, const struct event *event)
{
	/*
	 * Resolvers, route probes and daemons that are not there say nothing about where data went.
	 */
	if (event->result == ENOENT || (!event->addr && !event->path) ||
	    ((event->flags & EVENT_NEEDS_NO_RULE) &&
	     (event->op == OP_LISTEN || (event->addr && (event->port == 53 || !event->port)))))
		return;

	g_autofree char *target = event_target(&activity->session->dirs, event);
	g_autofree char *key = g_strdup_printf("%d %d %s", event->op, event->verdict, target);
	json_t *entry = json_object_get(activity->hosts, key);

	if (!entry && json_object_size(activity->hosts) >= MOST_HOSTS) {
		activity->omitted++;
		return;
	}
	if (!entry) {
		entry = json_pack(
			"{ss so ss sb si s[]}", "op", op_names[event->op], "target",
			json_bytes(target), "verdict", verdict_names[event->verdict], "own",
			(event->flags & EVENT_NEEDS_NO_RULE) && !streq(event->detail, "proxy"),
			"calls", 0, "programs");
		json_set_bytes(entry, "addr", event->addr);
		json_object_set_new_nocheck(activity->hosts, key, entry);
	}
	json_add(entry, "calls", 1);
	if (event->sent || event->received) {
		json_add(entry, "sent", event->sent);
		json_add(entry, "received", event->received);
	}
	json_add_name(json_object_get(entry, "programs"), event->name);
}

static void note_gap(struct activity *activity, const struct event *event)
{
	const char *key = json_object_size(activity->gaps) < MOST_GAPS ? event->exe ?: "a process"
								       : "other programs";

	json_object_set_new_nocheck(activity->gaps, key,
				    json_integer(json_count(activity->gaps, key) + 1));
}

void activity_add(const struct event *event, void *data)
{
	struct activity *activity = data;
	bool moves = event->op == OP_RENAME && !streq(event->detail, "exchange");

	if (event->flags & EVENT_GAP)
		note_gap(activity, event);
	else if (event->op == OP_CONNECT || event->op == OP_LISTEN)
		note_host(activity, event);
	else if (!event_succeeded(event) || (event->flags & (EVENT_FOREIGN | EVENT_NEEDS_NO_RULE)))
		return;
	else if (event->op == OP_READ || event->op == OP_LIST)
		note_read(activity, event->path);
	else if (op_changes_files(event->op) && event->op != OP_LINK)
		note_change(activity, event->path, event->op != OP_CREATE,
			    event->op != OP_DELETE && !moves &&
				    !g_str_has_suffix(event->path ?: "", "/#unnamed"));
	if (event->op == OP_LISTEN && event_succeeded(event))
		note_change(activity, event->path, false, true);
	if (event->new_path && event_succeeded(event) && !(event->flags & EVENT_FOREIGN))
		note_change(activity, event->new_path, event->flags & EVENT_REPLACES, true);
}

/*
 * The directory in @path that is @depth names below @root, as a tree; or @path if it is not that
 * deep.
 */
static char *cut_at(const char *path, const char *root, int depth)
{
	const char *at = path_after(path, root) ?: path;
	const char *git = strstr(at, "/.git/");

	while (*at && depth-- > 0)
		at = strchrnul(at + 1, '/');
	at = git && git + strlen("/.git") < at ? git + strlen("/.git") : at;
	return *at && !streq(at, "/**") ? g_strdup_printf("%.*s/**", (int)(at - path), path)
					: g_strdup(path);
}

static json_t *list_at_depth(const GPtrArray *sorted, const char *root, int depth,
			     GHashTable *calls)
{
	json_t *list = json_array(), *last = NULL;
	g_autofree char *last_path = NULL;

	FOR_EACH_PTR(const char, path, sorted) {
		g_autofree char *cut = cut_at(path, root, depth);

		if (!streq(cut, last_path)) {
			if (json_array_size(list) > MOST_LISTED)
				break;
			last = json_object();
			json_set_bytes(last, "path", cut);
			json_array_append_new(list, last);
			g_free(last_path);
			last_path = g_steal_pointer(&cut);
		}
		json_add(last, calls ? "calls" : "files",
			 calls ? *(int64_t *)g_hash_table_lookup(calls, path) : 1);
	}
	return list;
}

/* Lists @paths, which it frees, with directories folded as little as will make the list fit. */
static json_t *list_paths(GPtrArray *paths, const char *root, GHashTable *calls, int64_t *omitted)
{
	static const int depths[] = { G_MAXINT, 6, 4, 3, 2, 1 };
	json_t *list = NULL;

	g_ptr_array_sort(paths, compare_strings);
	FOR_EACH(depth, depths) {
		if (list && json_array_size(list) <= MOST_LISTED)
			break;
		json_decref(list);
		list = list_at_depth(paths, root, *depth, calls);
	}
	if (json_array_size(list) > MOST_LISTED)
		*omitted += paths->len - MOST_LISTED;
	g_ptr_array_unref(paths);
	return list;
}

static json_t *list_changes(struct activity *activity)
{
	static const char *const kinds[] = { "created", "deleted", "changed" };
	const struct dirs *dirs = &activity->session->dirs;
	json_t *files = json_pack("{s{} s{} si}", "project", "elsewhere", "temporary", 0);
	GPtrArray *lists[2][G_N_ELEMENTS(kinds)];
	GHashTableIter iterator;
	void *path, *value;

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(kinds); i++)
		lists[i % 2][i / 2] = g_ptr_array_new();
	for (g_hash_table_iter_init(&iterator, activity->changes);
	     g_hash_table_iter_next(&iterator, &path, &value);) {
		const struct path_history *history = value;

		if (!history->existed && (!history->exists || dirs_is_temporary(dirs, path)))
			json_add(files, "temporary", 1);
		else
			g_ptr_array_add(
				lists[!path_is_within(path, dirs->project)]
				     [history->existed + (history->existed && history->exists)],
				path);
	}
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(kinds); i++)
		json_object_set_new(
			json_object_get(files, i % 2 ? "elsewhere" : "project"), kinds[i / 2],
			list_paths(lists[i % 2][i / 2], i % 2 ? dirs->home : dirs->project, NULL,
				   &activity->omitted));
	return files;
}

/* Lists what the session read, less the files that it had created itself. */
static json_t *list_reads(struct activity *activity)
{
	GPtrArray *paths = g_ptr_array_new();
	GHashTableIter iterator;
	void *path;

	for (g_hash_table_iter_init(&iterator, activity->reads);
	     g_hash_table_iter_next(&iterator, &path, NULL);) {
		const struct path_history *history = g_hash_table_lookup(activity->changes, path);

		if (!history || history->existed)
			g_ptr_array_add(paths, path);
	}
	return list_paths(paths, activity->session->dirs.home, activity->reads, &activity->omitted);
}

G_GNUC_PRINTF(3, 4) static void add_gap(json_t *gaps, const char *kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	json_array_append_new(gaps,
			      json_pack("{ss so}", "kind", kind, "message", json_bytes(message)));
}

static json_t *list_gaps(const struct activity *activity)
{
	json_t *gaps = json_array(), *count;
	const char *program;

	if (activity->session->running)
		add_gap(gaps, "running", "The session is still running.");
	else if (!activity->session->closed)
		add_gap(gaps, "incomplete", "The record was never closed, so its end is missing.");
	json_object_foreach(activity->gaps, program, count)
		add_gap(gaps, "unseen", "%lld calls of %s could not be seen into.",
			json_integer_value(count), program);
	if (activity->omitted)
		add_gap(gaps, "omitted",
			"The lists leave out %lld entries, which `agenttrace events` has.",
			(long long)activity->omitted);
	return gaps;
}

void activity_finish(struct activity *activity, json_t *report)
{
	json_t *hosts = json_array(), *entry;
	const char *key;

	json_object_foreach(activity->hosts, key, entry)
		json_array_append(hosts, entry);
	json_object_set_new(report, "files", list_changes(activity));
	json_object_set_new(report, "reads", list_reads(activity));
	json_object_set_new(report, "hosts", hosts);
	json_object_set_new(report, "gaps", list_gaps(activity));
	json_decref(activity->gaps);
	json_decref(activity->hosts);
	g_hash_table_unref(activity->reads);
	g_hash_table_unref(activity->changes);
	g_free(activity);
}
