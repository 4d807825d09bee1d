/* The changes of some steps. What the other steps did then counts as someone else's work. */
#include "agenttrace/forensics/changes.h"
#include "forensics/changes/agreement.h"
#include "forensics/changes/runs.h"

struct choice {
	int step; /* for a diff */
	bool is_for_undo;
	const struct step *first; /* for an undo; NULL for all */
};

static bool is_chosen(const struct choice *choice, const struct edit *edit)
{
	if (!choice->is_for_undo)
		return edit->step == choice->step;
	return !choice->first ||
	       (edit->step ? edit->step >= choice->first->n : edit->time >= choice->first->began);
}

/* If a path is as some step left it, the later ones have been undone already. */
static void drop_what_was_undone(struct changes *changes, struct change *change)
{
	const struct run *runs = (struct run *)change->runs->data;
	struct version *now = NULL;

	for (guint count = change->runs->len - 1; count > 0; count--) {
		if (runs[count].edit->step == runs[count - 1].edit->step)
			continue;
		if (!now) {
			now = version_now(&changes->shelf, change->path);
			if (versions_agree(changes, change, now, runs[change->runs->len - 1].after))
				return;
		}
		if (versions_agree(changes, change, now, runs[count].before) &&
		    versions_agree(changes, change, now, runs[count - 1].after)) {
			/* That undo may have moved a file here of which there is no copy. */
			if (file_state_is_untouched(&now->state, &runs[count - 1].after->state))
				version_set_live(runs[count - 1].after, change->path);
			g_array_set_size(change->runs, count);
			return;
		}
	}
}

static void add_share(struct changes *part, const struct change *of_whole,
		      const struct choice *choice)
{
	const GArray *all = of_whole->single_runs ?: of_whole->runs;
	g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct run));

	for (guint i = 0; i < all->len; i++)
		if (is_chosen(choice, g_array_index(all, struct run, i).edit))
			g_array_append_val(runs, g_array_index(all, struct run, i));
	if (!runs->len)
		return;

	struct change *change = g_new(struct change, 1);

	*change = (struct change){ of_whole->path, g_steal_pointer(&runs), .selected = true,
				   .is_secret = of_whole->is_secret };
	g_ptr_array_add(part->list, change);
	g_hash_table_insert(part->by_path, (char *)change->path, change);
}

/* @candidates may be NULL. */
static struct changes *part_of(struct changes *whole, const GPtrArray *candidates,
			       const struct choice *choice)
{
	struct changes *part = g_memdup2(whole, sizeof(*whole));

	part->whole = whole;
	part->list = g_ptr_array_new_with_free_func(change_free);
	part->by_path = g_hash_table_new(g_str_hash, g_str_equal);
	part->first_step = choice->first ? choice->first->n : choice->step;
	for (guint i = 0; candidates && i < candidates->len; i++)
		add_share(part, candidates->pdata[i], choice);
	FOR_EACH_PTR(struct change, change, part->list) {
		if (choice->is_for_undo)
			drop_what_was_undone(part, change);
		runs_sum_up(part, change);
		runs_join(part, change);
	}
	return part;
}

bool changes_has_step(const struct changes *whole, int step)
{
	return g_hash_table_contains(whole->by_step, GINT_TO_POINTER(step));
}

struct changes *changes_of_step(struct changes *whole, int step)
{
	return part_of(whole, g_hash_table_lookup(whole->by_step, GINT_TO_POINTER(step)),
		       &(struct choice){ step });
}

struct changes *changes_to_undo(struct changes *whole, const struct step *first)
{
	return part_of(whole, whole->list, &(struct choice){ .is_for_undo = true, first });
}
