#include "forensics/changes/agreement.h"

#include "agenttrace/policy/settings.h"
#include "forensics/changes/git_paths.h"

/* Git rewrites its index without staging anything, so two with different bytes can agree. */
static bool git_means_the_same(const struct changes *changes, const struct change *change,
			       struct version *a, struct version *b)
{
	if (!git_path_matches(change, "/**/index") || git_path_matches(change, "/**/refs/**"))
		return false;

	g_autoptr(GBytes) one = content_read(&changes->shelf, a);
	g_autoptr(GBytes) other = content_read(&changes->shelf, b);

	return one && other && git_indexes_agree(one, other);
}

bool versions_agree(const struct changes *changes, const struct change *change, struct version *a,
		    struct version *b)
{
	if (a->state.mode != b->state.mode || !streq(a->state.target, b->state.target) ||
	    (changes->has_attributes && !streq(a->state.attributes, b->state.attributes)))
		return false;
	return !S_ISREG(a->state.mode) || contents_are_equal(&changes->shelf, a, b) ||
	       git_means_the_same(changes, change, a, b);
}

bool change_is_void(const struct changes *changes, const struct change *change)
{
	FOR_EACH_RUN(run, change)
		if (!versions_agree(changes, change, run->before, run->after))
			return false;
	return true;
}
