#include "forensics/changes/take_back.h"

#include "forensics/changes/agreement.h"
#include "forensics/changes/comparer.h"

static bool is_text(GBytes *content)
{
	return content && !content_is_binary(content);
}

/* Gives @result its content, unless that cannot be done cleanly. */
static int merge_content(struct changes *changes, const struct run *run, struct version *current,
			 struct version *result, struct error *err)
{
	const struct shelf *shelf = &changes->shelf;
	struct version *whole = contents_are_equal(shelf, run->before, run->after) ||
						contents_are_equal(shelf, current, run->before)
					? current
				: contents_are_equal(shelf, current, run->after) ? run->before
										 : NULL;

	if (whole) {
		result->same_as = content_of(whole);
		result->state.size = whole->state.size;
		return 0;
	}

	g_autoptr(GBytes) before = content_read(shelf, run->before);
	g_autoptr(GBytes) after = content_read(shelf, run->after);
	g_autoptr(GBytes) theirs = content_read(shelf, current);
	int r = is_text(before) && is_text(after) && is_text(theirs)
			? comparer_merge(changes->comparer, after, theirs, before, &result->merged,
					 err)
			: 0;

	result->state.size = result->merged ? (int64_t)g_bytes_get_size(result->merged) : 0;
	return r;
}

static int merge(struct changes *changes, const struct run *run, struct version **current,
		 struct error *err)
{
	const struct file_state *before = &run->before->state, *after = &run->after->state;
	struct file_state state = (*current)->state;
	mode_t sessions_bits = before->mode ^ after->mode;
	bool set_attributes = !streq(before->attributes, after->attributes);
	bool can_merge = (S_ISREG(state.mode) || S_ISDIR(state.mode)) &&
			 !((sessions_bits | (state.mode ^ after->mode)) & S_IFMT) &&
			 (!set_attributes || streq(state.attributes, after->attributes) ||
			  streq(state.attributes, before->attributes));

	state.mode = (state.mode & ~sessions_bits) | (before->mode & sessions_bits);
	state.attributes = set_attributes ? before->attributes : state.attributes;
	state.modified = 0; /* it is no file that there has been */

	struct version *result = can_merge ? version_new(&changes->shelf, &state) : NULL;
	int r = result && S_ISREG(state.mode) ? merge_content(changes, run, *current, result, err)
					      : 0;

	*current = result && (S_ISDIR(state.mode) || result->same_as || result->merged) ? result
											: NULL;
	return r;
}

static int take_run_back(struct changes *changes, const struct change *change,
			 const struct run *run, struct version **current, struct error *err)
{
	bool is_directory = S_ISDIR((*current)->state.mode);
	bool was_made = !S_ISDIR(run->before->state.mode) && S_ISDIR(run->after->state.mode);
	bool was_removed = S_ISDIR(run->before->state.mode) && !S_ISDIR(run->after->state.mode);

	if (versions_agree(changes, change, run->before, run->after) ||
	    (is_directory && was_removed))
		return 0;
	if ((is_directory && was_made) ||
	    (!run->is_mixed && versions_agree(changes, change, *current, run->after)))
		*current = run->before;
	else if (versions_agree(changes, change, *current, run->before))
		return 0;
	else if (run->is_mixed)
		*current = NULL;
	else
		return merge(changes, run, current, err);
	return 0;
}

int take_back(struct changes *changes, const struct change *change, struct version *current,
	      struct version **ret, struct error *err)
{
	int r = 0;

	for (guint i = change->runs->len; r == 0 && current && i-- > 0;)
		r = take_run_back(changes, change, &g_array_index(change->runs, struct run, i),
				  &current, err);
	*ret = current;
	return r;
}
