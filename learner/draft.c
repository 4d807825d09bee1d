#include "learner/draft.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "learner/directories.h"
#include "learner/registries.h"

static void proposal_free(void *data)
{
	struct proposal *proposal = data;

	g_ptr_array_unref(proposal->symlinks);
	rule_free(proposal->rule);
	g_free(proposal->glob);
	g_free(proposal->line);
	g_free(proposal);
}

struct draft *draft_new(struct widener *widener)
{
	const struct policy *policy = widener->policy;
	struct draft *draft = g_new0(struct draft, 1);

	*draft = (struct draft){ widener, policy, g_ptr_array_new_with_free_func(proposal_free),
				 g_hash_table_new(g_str_hash, g_str_equal),
				 g_ptr_array_new_with_free_func(g_free) };
	draft->tmp_owners = tmp_owners_new(policy->dirs->state, policy->profile->path);
	return draft;
}

void draft_free(struct draft *draft)
{
	g_ptr_array_unref(draft->own_secrets);
	g_hash_table_unref(draft->by_line);
	g_ptr_array_unref(draft->proposals);
	tmp_owners_free(draft->tmp_owners);
	g_free(draft);
}

struct proposal *draft_add(struct draft *draft, enum section section, enum rule_kind kind,
			   bool deny, const char *target, const char *why)
{
	g_autoptr(Rule) rule = NULL;

	if (rule_new(kind, deny, target, &rule, &(struct error){ 0 }) < 0)
		return NULL;
	rule->only_in = g_strdup(draft->only_in);

	g_autofree char *line = rule_format(rule);
	struct proposal *proposal = g_hash_table_lookup(draft->by_line, line);

	if (!proposal) {
		if (strlen(line) > PROFILE_MAX_LINE / 2)
			return NULL;
		proposal = g_new0(struct proposal, 1);
		*proposal = (struct proposal){ section, rule, g_steal_pointer(&line),
					       .symlinks = g_ptr_array_new() };
		if (rule->target == TARGET_PATH)
			proposal->glob = dirs_expand(draft->widener->dirs, rule->pattern);
		rule = NULL; /* the proposal has it */
		g_hash_table_insert(draft->by_line, proposal->line, proposal);
		g_ptr_array_add(draft->proposals, proposal);
	}
	proposal->why = proposal->why ?: g_intern_string(why);
	return proposal;
}

bool draft_is_temporary_tree(const char *glob)
{
	const char *rest;
	g_autofree char *base = glob_base(glob, &rest);

	return streq(glob, SCRATCH_GLOB) || (dirs_is_temporary_root(base) && streq(rest, "/**"));
}

static struct decision decide_endpoint(const struct policy *policy, const struct use *use,
				       enum rule_kind need)
{
	/* No rule can name port 0, so there is nothing to ask the policy. */
	if (!use->port)
		return (struct decision){ 0 };

	return decide_need(policy, &(struct need){ need, NULL, use->host, use->port });
}

struct decision draft_decide(const struct draft *draft, enum rule_kind kind, const char *path)
{
	struct stat st;

	return decide(draft->policy,
		      &(struct request){
			      kind, path,
			      .is_own_tmp = tmp_is_claimed_or_free(draft->tmp_owners, path),
			      .is_unshared = path_is_within(path, "/etc") && stat(path, &st) == 0 &&
					     !(st.st_mode & S_IROTH) });
}

/* Under `run` its pack points the tool at a private cache, so the shared one needs no rule. */
static bool is_replaced_cache(const struct draft *draft, const struct use *use)
{
	const struct sensitive *cache =
		use->host ? NULL
			  : sensitive_find(draft->widener->sensitive, SENSITIVE_CACHE, use->path);

	return cache && !draft->from_refusals &&
	       g_ptr_array_find(draft->policy->packs, packs_find(cache->pack), NULL);
}

static void note_own_secret(struct draft *draft, const struct use *use)
{
	const struct sensitive *row =
		sensitive_find(draft->widener->sensitive, SENSITIVE_SECRET, use->path);
	struct decision decision =
		row ? draft_decide(draft, RULE_READ, use->path) : (struct decision){ 0 };
	g_autofree char *path = row ? dirs_abbreviate(draft->widener->dirs, use->path) : NULL;

	if (decision.allowed && decision.rule->pack && !decision.masked)
		g_ptr_array_add(draft->own_secrets, g_strdup_printf("%s (%s)", path, row->what));
}

/* The command itself must start under another PATH too, and in an export made under one. */
static bool hangs_on_path(struct draft *draft, const struct use *use, const struct rule *rule)
{
	if (!rule->pack || !g_str_has_suffix(rule->pattern, "/*") || !use->symlinks ||
	    use != draft->widener->usage->uses->pdata[0] || draft->from_refusals)
		return false;

	g_autofree char *software =
		directory_outermost(draft->widener, use->path, directory_is_known_software);

	return !software;
}

/* Whether it is this project's share of an agent's divided state, as the guards let it pass. */
static bool is_own_state(const struct draft *draft, const struct use *use, enum rule_kind need)
{
	return !use->host && !use->flagged && !draft->from_refusals &&
	       sensitive_find(draft->widener->sensitive, SENSITIVE_DIVIDED, use->path) &&
	       decide(draft->policy, &(struct request){ need, use->path, .save_step = SAVE_OWN })
		       .allowed;
}

static bool is_settled(struct draft *draft, const struct use *use, enum rule_kind need)
{
	struct decision decision = use->host ? decide_endpoint(draft->policy, use, need)
					     : draft_decide(draft, need, use->path);

	if (!decision.rule || decision.rule->reason)
		return is_replaced_cache(draft, use) || is_own_state(draft, use, need);
	if (hangs_on_path(draft, use, decision.rule))
		return false;
	/*
	 * $SCRATCH covers any name in /tmp that is free now. If the session used that name and it
	 * has since gone, it may have been another program's file, which $SCRATCH would not cover.
	 */
	if (rule_is_on_scratch(decision.rule))
		return draft->from_refusals || use->created ||
		       g_file_test(use->path, G_FILE_TEST_EXISTS);
	return !decision.allowed || draft->from_refusals || decision.rule->target != TARGET_PATH ||
	       !draft_is_temporary_tree(decision.rule->pattern);
}

static void add_use(struct draft *draft, const struct use *use, enum rule_kind need)
{
	struct widened rule =
		(draft->from_refusals ? widen_refused : widen)(draft->widener, use, need);
	g_autofree char *glob = rule.glob;

	if (!glob)
		return;

	g_autofree char *target = widened_target(draft->widener, use, &rule);
	struct proposal *proposal =
		draft_add(draft, rule.section, rule.kind, false, target, rule.left_out);

	if (!proposal)
		return;
	tally_add(&proposal->tally, &use->tallies[need]);
	if (use->symlinks)
		g_ptr_array_extend(proposal->symlinks, use->symlinks, NULL, NULL);
	/*
	 * What is made in a new directory is often built and run there, as in a second work tree.
	 */
	if (draft->from_refusals && rule.section == SECTION_FILES && use->created &&
	    use->is_directory && glob_is_tree(glob) && !strstr(target, "/.") &&
	    draft->widener->dirs->project &&
	    decide_path(draft->policy, RULE_EXEC, draft->widener->dirs->project).allowed &&
	    (proposal = draft_add(draft, rule.section, RULE_EXEC, false, target, NULL)))
		tally_add(&proposal->tally, &use->tallies[need]);
}

void draft_add_usage(struct draft *draft)
{
	FOR_EACH_PTR(const struct use, use, draft->widener->usage->uses) {
		if (!use->host)
			note_own_secret(draft, use);
		for (enum rule_kind need = 0; need < RULE_ENV; need++)
			if ((use->needs & 1U << need) && !is_settled(draft, use, need))
				add_use(draft, use, need);
	}
}

static void add_registry(const char *endpoint, const char *why, void *draft)
{
	struct proposal *proposal =
		draft_add(draft, SECTION_NETWORK, RULE_CONNECT, false, endpoint, why);

	if (proposal)
		proposal->is_registry = true;
}

void draft_add_registries(struct draft *draft, const GPtrArray *packs)
{
	registries_each(packs, draft->widener->dirs, add_registry, draft);
}

bool proposal_allows_paths(const struct proposal *proposal)
{
	return proposal->glob && !proposal->dropped && !proposal->rule->deny &&
	       proposal->section != SECTION_LEFT_OUT;
}

static bool covers(const struct proposal *wide, const struct proposal *narrow)
{
	if (wide == narrow || wide->dropped || !rule_governs(wide->rule, narrow->rule->kind))
		return false;
	if (streq(wide->glob, narrow->glob))
		return rule_is_on_scratch(wide->rule) == rule_is_on_scratch(narrow->rule);
	/*
	 * A rule on $PROJECT and a rule on a fixed path overlap only in this project, so neither
	 * can stand for the other. For temporary trees, see draft_is_temporary_tree().
	 */
	if (draft_is_temporary_tree(wide->glob) ||
	    rule_is_on_project(wide->rule) != rule_is_on_project(narrow->rule))
		return false;

	g_autofree char *base = glob_base(narrow->glob, NULL);

	if (glob_is_literal(narrow->glob))
		return glob_match(wide->glob, base);
	return glob_is_tree(wide->glob) && glob_match(wide->glob, narrow->glob);
}

static void absorb(const void *value, void *data)
{
	struct proposal *wide = (struct proposal *)value, *narrow = data;

	if (narrow->dropped || !covers(wide, narrow))
		return;
	tally_add(&wide->tally, &narrow->tally);
	g_ptr_array_extend(wide->symlinks, narrow->symlinks, NULL, NULL);
	narrow->dropped = true;
}

struct glob_index *draft_index_allowing(const struct draft *draft)
{
	struct glob_index *index = glob_index_new();

	FOR_EACH_PTR(const struct proposal, proposal, draft->proposals)
		if (proposal_allows_paths(proposal))
			glob_index_add(index, proposal->glob, proposal);
	return index;
}

void draft_reduce(struct draft *draft)
{
	struct glob_index *index = draft_index_allowing(draft);

	FOR_EACH_PTR(struct proposal, narrow, draft->proposals) {
		if (!proposal_allows_paths(narrow))
			continue;

		/*
		 * The index matches paths, not patterns. But a pattern that covers this one also
		 * matches its text read as a path, so that finds every candidate, and covers()
		 * decides.
		 */
		g_autofree char *literal =
			glob_is_literal(narrow->glob) ? glob_base(narrow->glob, NULL) : NULL;

		glob_index_match(index, literal ?: narrow->glob, absorb, narrow);
	}
	glob_index_free(index);
}

static int compare_proposals(const void *first, const void *second)
{
	const struct proposal *a = *(struct proposal *const *)first,
			      *b = *(struct proposal *const *)second;

	if (a->section != b->section)
		return (int)a->section - (int)b->section;
	return strcmp(a->rule->pattern, b->rule->pattern) ?: strcmp(a->line, b->line);
}

static char *comment_for(const struct proposal *proposal)
{
	g_autofree char *tally = proposal->tally.calls ? tally_format(&proposal->tally) : NULL;

	if (proposal->section == SECTION_LEFT_OUT && tally)
		return g_strdup_printf("%s (%s)", proposal->why, tally);
	if (proposal->rule->kind == RULE_USE)
		return g_strdup(pack_about(packs_find(proposal->rule->pattern)));
	return g_strdup(proposal->is_registry ? proposal->why : tally ?: proposal->why);
}

void draft_apply(struct draft *draft, struct profile_edit *edit)
{
	g_ptr_array_sort(draft->proposals, compare_proposals);
	FOR_EACH_PTR(struct proposal, proposal, draft->proposals) {
		bool left_out = proposal->section == SECTION_LEFT_OUT;

		if (proposal->dropped ||
		    profile_edit_mentions(edit, proposal->line,
					  !draft->from_refusals || proposal->rule->deny)) {
			proposal->dropped |= !left_out;
			continue;
		}

		g_autofree char *line = g_strconcat(left_out ? "# " : "", proposal->line, NULL);
		g_autofree char *comment = comment_for(proposal);

		profile_edit_add(
			edit,
			section_headings[draft->only_in ? SECTION_ONE_PROJECT : proposal->section],
			line, comment);
	}
}
