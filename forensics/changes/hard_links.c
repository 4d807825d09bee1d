#include "forensics/changes/hard_links.h"

/* A span is a run during which the session was editing a file under some name. */
static int compare_starts(const void *a, const void *b)
{
	int64_t first = ((const struct run *)a)->before->seen;
	int64_t second = ((const struct run *)b)->before->seen;

	return (first > second) - (first < second);
}

static void join_overlapping(void *inode, void *array, void *unused)
{
	GArray *spans = array;
	guint count = 0;

	g_array_sort(spans, compare_starts);
	for (guint i = 0; i < spans->len; i++) {
		const struct run span = g_array_index(spans, struct run, i);
		struct run *last = count ? &g_array_index(spans, struct run, count - 1) : NULL;

		if (!last || (span.before->seen > last->after->seen && !last->is_unfinished)) {
			g_array_index(spans, struct run, count++) = span;
			continue;
		}
		last->is_mixed |= span.is_mixed;
		if (span.after->seen > last->after->seen) {
			last->after = span.after;
			last->is_unfinished = span.is_unfinished;
		}
	}
	g_array_set_size(spans, count);
}

static bool is_file(const struct version *version, int64_t inode)
{
	return S_ISREG(version->state.mode) && version->state.inode == inode;
}

static void note_if_linked(GHashTable *files, struct version *version)
{
	if (version->state.has_other_names && !g_hash_table_contains(files, &version->state.inode))
		g_hash_table_insert(files, &version->state.inode,
				    g_array_new(FALSE, FALSE, sizeof(struct run)));
}

static GHashTable *find_spans(struct changes *changes)
{
	GHashTable *files = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
						  (GDestroyNotify)g_array_unref);

	FOR_EACH_PTR(const struct edit, edit, changes->journal.edits) {
		note_if_linked(files, edit->before);
		note_if_linked(files, edit->after);
	}
	FOR_EACH_PTR(const struct edit, edit, changes->journal.edits) {
		int64_t inode = edit->after->state.inode;
		GArray *spans =
			is_file(edit->after, inode) ? g_hash_table_lookup(files, &inode) : NULL;
		struct run span = run_of(edit);
		bool is_link = (edit->flags & CHANGE_SAME_CONTENT) &&
			       file_state_is_untouched(&edit->before->state, &edit->after->state) &&
			       edit->before->state.mode == edit->after->state.mode &&
			       streq(edit->before->state.attributes, edit->after->state.attributes);

		if (!spans || !edit->id || is_link ||
		    (!is_file(edit->before, inode) && (edit->flags & CHANGE_SAME_CONTENT)))
			continue;
		/*
		 * The edit made the file, so only its time counts. The FIFO stands for "no such
		 * file", as shelf.nothing is shared and cannot have a time.
		 */
		if (!is_file(edit->before, inode)) {
			span.before = version_new(&changes->shelf, &(struct file_state){ S_IFIFO });
			span.before->seen = edit->began;
		}
		g_array_append_val(spans, span);
	}
	g_hash_table_foreach(files, join_overlapping, NULL);
	return files;
}

/* The first of @spans that ends after @seen. */
static guint first_after(const GArray *spans, int64_t seen)
{
	guint low = 0;

	for (guint high = spans->len; low < high;) {
		guint middle = low + (high - low) / 2;

		if (g_array_index(spans, struct run, middle).after->seen > seen)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Between two sightings of one name. NULL stands for the session's start, or its end. */
static void fill_gap(GHashTable *files, GArray *runs, struct version *from, struct version *to)
{
	int64_t inode = (from ?: to)->state.inode;
	const GArray *spans = is_file(from ?: to, inode) && is_file(to ?: from, inode)
				      ? g_hash_table_lookup(files, &inode)
				      : NULL;

	for (guint i = spans && from ? first_after(spans, from->seen) : 0; spans && i < spans->len;
	     i++) {
		struct run run = g_array_index(spans, struct run, i);

		if (to && run.before->seen >= to->seen)
			break;
		if (from && (run.before->seen < from->seen || !is_file(run.before, inode)))
			run.before = from;
		if (to && run.after->seen > to->seen)
			run.after = to;
		if (is_file(run.before, inode))
			g_array_append_val(runs, run);
	}
}

void hard_links_add_runs(struct changes *changes)
{
	g_autoptr(GHashTable) files = find_spans(changes);

	if (!g_hash_table_size(files))
		return;
	FOR_EACH_PTR(struct change, change, changes->list) {
		GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct run));
		struct version *last = NULL;

		FOR_EACH_RUN(run, change) {
			fill_gap(files, runs, last, run->before);
			g_array_append_vals(runs, run, 1);
			last = run->after;
		}
		if (last)
			fill_gap(files, runs, last, NULL);
		g_array_unref(change->runs);
		change->runs = runs;
	}
}
