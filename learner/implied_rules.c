/* The rules that a draft's rules imply: symlinks on their way, and denials within their trees. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/policy/secrets.h"
#include "learner/directories.h"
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

static bool deny_if_secret(const char *path, const struct stat *st, void *data)
{
	struct draft *draft = data;
	const char *home = draft->widener->dirs->home;
	const struct use *use = usage_find(draft->widener->usage, path);

	if ((use && use->created) || path_is_within(path, draft->widener->dirs->project) ||
	    draft_decide(draft, RULE_READ, path).rule || !secrets_may_be_in(home, path, -1))
		return true;

	g_autofree char *glob = glob_quote(path);
	g_autofree char *brief = dirs_abbreviate_glob(draft->widener->dirs, glob);

	if (secrets_belong_to(home, path, draft->command))
		g_ptr_array_add(draft->own_secrets, g_steal_pointer(&brief));
	else
		draft_add(draft, SECTION_GUARDS, RULE_READ, true, brief,
			  "it holds what looks like a password or a token");
	return true;
}

/* For the tools that no pack knows. A command keeps what is in a folder of its own name. */
static void keep_secrets_out(struct draft *draft, const struct proposal *proposal)
{
	g_autofree char *base = glob_base(proposal->glob, NULL);

	if (draft->command && glob_is_tree(proposal->glob) &&
	    path_is_within(base, draft->widener->dirs->home) &&
	    (proposal->section == SECTION_STATE || proposal->section == SECTION_FILES))
		directory_each_unguarded(draft->widener, base, RULE_READ, deny_if_secret, draft);
}

void draft_complete(struct draft *draft)
{
	struct glob_index *index = draft_index_allowing(draft);
	guint count = draft->proposals->len;

	for (guint i = 0; i < count; i++) {
		const struct proposal *proposal = draft->proposals->pdata[i];

		if (!proposal->dropped && proposal->section != SECTION_LEFT_OUT)
			add_symlinks(draft, index, proposal);
		if (proposal_allows_paths(proposal)) {
			keep_software_read_only(draft, index, proposal);
			keep_secrets_out(draft, proposal);
		}
	}
	glob_index_free(index);
}
