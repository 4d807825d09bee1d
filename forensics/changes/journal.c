#include "forensics/changes/journal.h"

struct reading {
	const struct steps *steps;
	struct shelf *shelf;
	struct journal *journal;
	GHashTable *by_id;
	GHashTable *sources; /* edit -> its source's id, as that edit may come later */
	GHashTable *wholes;  /* edit -> the id of the one that it is a part of */
	int64_t rows;
};

struct edit *edit_new(char *path, struct version *before, struct version *after)
{
	return g_memdup2(&(struct edit){ .path = path, before, after }, sizeof(struct edit));
}

static void edit_free(void *edit)
{
	g_free(((struct edit *)edit)->path);
	g_free(edit);
}

void journal_clear(struct journal *journal)
{
	FOR_EACH_PTR(struct edit, edit, journal->edits)
		edit_free(edit);
	g_ptr_array_unref(journal->edits);
	g_ptr_array_unref(journal->losses);
	g_clear_pointer(&journal->listings, g_hash_table_unref);
}

bool is_plain_relative(const char *path)
{
	g_autofree char *canonical = g_canonicalize_filename(path, "/");

	return *path && streq(canonical + 1, path);
}

static struct version *read_version(struct reading *reading, const struct change_row *row)
{
	struct version *version = version_of_row(reading->shelf, row);

	version->seen = ++reading->rows;
	return version;
}

static void add_row(const struct change_row *row, void *data)
{
	struct reading *reading = data;
	struct edit *edit = g_hash_table_lookup(reading->by_id, &row->id);

	if (row->after && edit && !edit->after) {
		edit->after = read_version(reading, row);
		edit->flags = row->flags;
	}
	if (row->after || edit || !row->path)
		return;
	if (!*row->path && row->why_not)
		g_ptr_array_add(reading->journal->losses,
				g_strconcat("some changes were not kept: ", row->why_not, NULL));
	if (!is_plain_relative(row->path))
		return;
	edit = edit_new(g_strdup(row->path), read_version(reading, row), NULL);
	edit->id = row->id;
	edit->began = reading->rows;
	edit->step = steps_explain_edit(reading->steps, row);
	edit->time = row->time;
	edit->program = row->program;
	g_ptr_array_add(reading->journal->edits, edit);
	g_hash_table_insert(reading->by_id, &edit->id, edit);
	if (row->source)
		g_hash_table_insert(reading->sources, edit, GSIZE_TO_POINTER(row->source));
	if (row->part_of)
		g_hash_table_insert(reading->wholes, edit, GSIZE_TO_POINTER(row->part_of));
}

static struct edit *follow(const struct reading *reading, GHashTable *table,
			   const struct edit *edit)
{
	int64_t id = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(table, edit));

	return id ? g_hash_table_lookup(reading->by_id, &id) : NULL;
}

/* Whether the name still stands for the same thing, so that a rename there must have failed. */
static bool stayed(const struct edit *edit)
{
	return edit->before->state.inode == edit->after->state.inode &&
	       !((edit->before->state.mode ^ edit->after->state.mode) & S_IFMT);
}

int journal_read(struct record *record, const struct steps *steps, struct shelf *shelf,
		 struct journal *ret, struct error *err)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) wholes = g_hash_table_new(NULL, NULL);
	struct reading reading = { steps, shelf, ret, by_id, sources, wholes };

	*ret = (struct journal){ g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free) };

	int r = record_each_change(record, add_row, &reading, err);

	FOR_EACH_PTR(struct edit, edit, ret->edits)
		edit->after = edit->after ?: version_now(shelf, edit->path);
	FOR_EACH_PTR(struct edit, edit, ret->edits) {
		struct edit *source = follow(&reading, sources, edit);
		const struct edit *whole = follow(&reading, wholes, edit);

		edit->source = source && !stayed(source) ? source : NULL;
		if (whole && stayed(whole))
			edit->after = edit->before;
		if (source)
			source->step = edit->step;
		if (whole)
			edit->step = whole->step;
	}
	return r;
}
