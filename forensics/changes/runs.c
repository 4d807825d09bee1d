#include "forensics/changes/runs.h"

#include "forensics/changes/agreement.h"

void runs_sum_up(const struct changes *changes, struct change *change)
{
	FOR_EACH_RUN(run, change) {
		const struct edit *edit = run->edit, *from = edit->source ?: edit->came_from;
		/* The others are edits of the same file under another name. */
		bool is_own = streq(edit->path, change->path);
		struct change *source = is_own && from ? change_at(changes, from->path) : NULL;

		change->before = change->before ?: run->before;
		change->after = run->after;
		if (S_ISDIR(run->after->state.mode))
			change->last_directory = run->after;
		if (is_own)
			change->was_moved_here = edit->source;
		if (source)
			change->sources = g_slist_prepend(change->sources, source);
	}
}

void runs_join(const struct changes *changes, struct change *change)
{
	struct run *first = (struct run *)change->runs->data, *last = first;

	FOR_EACH_RUN(run, change) {
		if (run == first)
			continue;
		/* A later edit may have wiped out what someone else wrote in a mixed one. */
		if (!last->is_mixed && !run->is_mixed &&
		    (last->is_unfinished ||
		     versions_agree(changes, change, last->after, run->before)))
			*last = (struct run){ last->before, run->after, false, run->is_unfinished,
					      last->edit };
		else
			*++last = *run;
	}
	g_array_set_size(change->runs, (guint)(last - first + 1));
}
