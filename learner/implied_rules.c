/* The rules that a draft's rules imply: symlinks on their way, and denials within their trees. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "learner/draft.h"

static void note_carrier(const void *value, void *found)
{
	const struct proposal *proposal = value;

	*(bool *)found |=
		proposal->rule->kind != RULE_LIST && !draft_is_temporary_tree(proposal->glob);
}

/*
 * A symlink rule tells an exported sandbox to recreate @link. One that lies in an allowed tree
 * needs no such rule, as the sandbox shows the whole tree.
 */
static void add_symlink(struct draft *draft, const struct glob_index *index, const char *link,
			const char *target)
{
	const struct use *use = usage_find(draft->widener->usage, link);
	struct decision known = draft_decide(draft, RULE_READ, link);
	bool carried = (use && use->created) || (known.rule && !known.rule->masks &&
						 !g_str_has_suffix(known.rule->pattern, "/*") &&
						 !draft_is_temporary_tree(known.rule->pattern));

	carried |= g_ptr_array_find_with_equal_func(draft->policy->links, link, g_str_equal, NULL);
	glob_index_match(index, link, note_carrier, &carried);
	if (carried || path_is_within(link, "/dev"))
		return;

	g_autofree char *glob = glob_quote(link);
	g_autofree char *brief = dirs_abbreviate_glob(draft->widener->dirs, glob);
	g_autofree char *why = g_strconcat("leads to ", target, NULL);

	draft_add(draft, SECTION_SYMLINKS, RULE_SYMLINK, false, brief, why);
}

static void add_symlinks(struct draft *draft, const struct glob_index *index,
			 const struct proposal *proposal)
{
	FOR_EACH_PTR(const char, chain, proposal->symlinks) {
		g_auto(GStrv) symlinks = text_split(chain);

		for (char **link = symlinks; *link; link++)
			add_symlink(draft, index, *link, proposal->rule->pattern);
	}
}

static void note_writer(const void *value, void *found)
{
	const struct proposal *proposal = value;

	*(bool *)found |= proposal->rule->kind == RULE_WRITE;
}

/* Only against a rule that is being added with it: one that the user has is the user's choice. */
static void keep_software_read_only(struct draft *draft, const struct glob_index *index,
				    const struct proposal *proposal)
{
	g_autofree char *base = glob_base(proposal->glob, NULL);
	bool writable = false;

	if (proposal->section != SECTION_SOFTWARE || glob_is_literal(proposal->glob))
		return;
	glob_index_match(index, base, note_writer, &writable);
	if (writable && !draft_decide(draft, RULE_WRITE, base).allowed)
		draft_add(draft, SECTION_GUARDS, RULE_WRITE, true, proposal->rule->pattern,
			  "installed software");
}

void draft_complete(struct draft *draft)
{
	struct glob_index *index = draft_index_allowing(draft);
	guint count = draft->proposals->len;

	for (guint i = 0; i < count; i++) {
		const struct proposal *proposal = draft->proposals->pdata[i];

		if (!proposal->dropped && proposal->section != SECTION_LEFT_OUT)
			add_symlinks(draft, index, proposal);
		if (proposal_allows_paths(proposal))
			keep_software_read_only(draft, index, proposal);
	}
	glob_index_free(index);
}
