/* From refusals to rules, with the user choosing. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/policy/credentials.h"
#include "agenttrace/policy/packs.h"
#include "learner/credential_offers.h"

#define ADDED "added with agenttrace allow"

static void add_refusal(const struct event *event, void *usage)
{
	if (!(event->flags & EVENT_PROBE))
		usage_add_refusal(usage, event);
}

static enum section section_for(const struct rule *rule)
{
	if (rule->kind == RULE_SYMLINK || rule->kind == RULE_USE)
		return rule->kind == RULE_USE ? SECTION_PACKS : SECTION_SYMLINKS;
	if (rule->kind == RULE_LIMIT)
		return SECTION_LIMITS;
	if (rule_is_on_scratch(rule))
		return SECTION_STATE;
	if (rule->target == TARGET_PATH)
		return rule_is_on_project(rule) ? SECTION_PROJECT : SECTION_FILES;
	return rule->target == TARGET_VARIABLE ? SECTION_ENVIRONMENT : SECTION_NETWORK;
}

static void let_user_choose(struct draft *draft, offer_chooser *choose, void *data)
{
	FOR_EACH_PTR(struct proposal, proposal, draft->proposals) {
		g_autofree char *who = proposal->tally.calls ? tally_format(&proposal->tally)
							     : g_strdup("withheld");
		bool cautious = proposal->section == SECTION_LEFT_OUT;

		if (!proposal->dropped)
			proposal->dropped =
				!choose(&(struct offer){ proposal->line, who,
							 cautious ? proposal->why : NULL },
					data);
		if (cautious)
			proposal->section = section_for(proposal->rule);
		if (proposal->rule->kind == RULE_ENV || proposal->rule->source)
			proposal->why = ADDED;
	}
}

static void list_rules(const struct draft *draft, GPtrArray *added)
{
	FOR_EACH_PTR(const struct proposal, proposal, draft->proposals)
		if (!proposal->dropped)
			g_ptr_array_add(added, rule_copy(proposal->rule));
}

/* Of two limits the lower holds, so one that is to be raised must go. */
static void remove_replaced_limits(const struct draft *draft, struct profile_edit *edit)
{
	const GPtrArray *rules = profile_edit_base(edit)->rules;

	for (guint i = rules->len; i-- > 0;) {
		const struct rule *old = rules->pdata[i];

		FOR_EACH_PTR(const struct proposal, new, draft->proposals)
			if (old->kind == RULE_LIMIT && new->rule->kind == RULE_LIMIT &&
			    old->resource ==
				    new->rule->resource &&streq(old->only_in, new->rule->only_in) &&
			    !streq(old->pattern, new->rule->pattern))
				profile_edit_replace(edit, old->line, NULL);
	}
}

/* An edit locks out all other edits, so it is opened only after the user has answered. */
static int save_draft(struct draft *draft, const char *path, struct error *err)
{
	g_autoptr(ProfileEdit) edit = NULL;
	int r = profile_edit_open(path, &edit, err);

	if (r < 0)
		return r;
	remove_replaced_limits(draft, edit);
	draft_apply(draft, edit);
	return profile_edit_save(edit, err);
}

/* Adds what the accepted proposals call for, and saves them. */
static int finish(struct draft *draft, const struct allowing *allowing, struct error *err)
{
	g_autoptr(GPtrArray) packs = g_ptr_array_new();

	FOR_EACH_PTR(const struct proposal, proposal, draft->proposals)
		if (!proposal->dropped && proposal->rule->kind == RULE_USE)
			packs_gather(proposal->rule->pattern, packs);
	draft_add_registries(draft, packs);
	draft_complete(draft);

	int r = allowing->is_for_session ? 0 : save_draft(draft, allowing->profile, err);

	list_rules(draft, allowing->added);
	return r;
}

/* All that a draft borrows. */
struct drafting {
	struct profile *profile;
	struct policy *policy;
	struct widener *widener;
	char *project;
	struct draft *draft;
};

static void drafting_clear(struct drafting *drafting)
{
	g_clear_pointer(&drafting->draft, draft_free);
	g_clear_pointer(&drafting->widener, widener_free);
	policy_free(drafting->policy);
	profile_free(drafting->profile);
	g_free(drafting->project);
}

#define AUTO_DRAFTING __attribute__((cleanup(drafting_clear)))

static int start(const struct session_info *session, const struct usage *usage,
		 const struct allowing *allowing, struct drafting *ret, struct error *err)
{
	const struct dirs *dirs = &session->dirs;
	int r = profile_load(allowing->profile, &ret->profile, err);

	if (r < 0)
		return r;
	if (allowing->is_for_project && !dirs->project) {
		error_set(err, -EINVAL, "there is no project to keep the rule to");
		return error_hint(err, -EINVAL, "go to the project's folder, or give --project");
	}
	ret->policy = policy_new(ret->profile, dirs);
	ret->widener = widener_new(session, usage, ret->policy);
	ret->draft = draft_new(ret->widener);
	ret->draft->from_refusals = true;
	if (allowing->is_for_project) {
		g_autofree char *glob = glob_quote(dirs->project);

		ret->draft->only_in = ret->project =
			dirs_abbreviate_glob(&(struct dirs){ dirs->home }, glob);
	}
	return 0;
}

static void add_withheld(struct draft *draft, char *const *names)
{
	for (; names && *names; names++)
		if (!strchr(*names, '*') &&
		    !decide(draft->policy, &(struct request){ RULE_ENV, .variable = *names })
			     .rule &&
		    !credentials_stand_in_for(draft->policy, *names) &&
		    !draft_add_variable_credentials(draft, *names))
			draft_add(
				draft, SECTION_LEFT_OUT, RULE_ENV, false, *names,
				"it looks like a secret, and every program in the session would have it; "
				"a token for one host is safer as: agenttrace allow credential VARIABLE HOST:PORT");
}

static int offer_usage(const struct session_info *session, const struct usage *usage,
		       char *const *variables, const struct token_needs *needs,
		       const struct allowing *allowing, struct error *err)
{
	AUTO_DRAFTING struct drafting drafting = { 0 };
	int r = start(session, usage, allowing, &drafting, err);

	if (r < 0)
		return r;
	draft_add_usage(drafting.draft);
	add_withheld(drafting.draft, variables);
	if (needs)
		draft_add_file_credentials(drafting.draft, needs);
	draft_reduce(drafting.draft);
	let_user_choose(drafting.draft, allowing->choose, allowing->data);
	return finish(drafting.draft, allowing, err);
}

int allow_refusals(struct record *record, const struct allowing *allowing, struct error *err)
{
	const struct session_info *session = record_info(record);
	g_autoptr(Usage) usage = usage_new();
	bool withholds = g_str_has_suffix(session->mode, "run"); /* or "dry-run" */
	__attribute__((cleanup(token_needs_clear))) struct token_needs needs = token_needs_new();
	int r = record_each_refusal(record, add_refusal, usage, err)
			?: record_each_event(record, token_needs_add, &needs, err);

	return r
		       ?: offer_usage(session, usage, withholds ? session->secret_variables : NULL,
				      &needs, allowing, err);
}

int allow_event(const struct session_info *session, const struct event *event,
		const struct allowing *allowing, struct error *err)
{
	g_autoptr(Usage) usage = usage_new();

	usage_add_refusal(usage, event);
	return offer_usage(session, usage, NULL, NULL, allowing, err);
}

static const char *caution_for(struct widener *widener, const struct rule *rule)
{
	bool on_path = rule->target == TARGET_PATH || rule->target == TARGET_SOCKET;
	g_autofree char *glob = on_path ? dirs_expand(widener->dirs, rule->pattern) : NULL;
	g_autofree char *path = on_path ? glob ? glob_base(glob, NULL) : NULL
					: endpoint_format(rule->pattern, rule->port);

	if (!path || rule->kind >= RULE_ENV || rule->kind == RULE_SYMLINK ||
	    rule_is_on_scratch(rule))
		return NULL;
	if (on_path && glob_is_tree(glob) && path_is_within(widener->dirs->home, path))
		return "it takes in the whole home folder";

	struct use use = { .path = path,
			   .host = on_path ? NULL : rule->pattern,
			   .port = rule->port };
	struct widened widened = widen(widener, &use, rule->kind);

	g_free(widened.glob);
	return widened.left_out;
}

static int check_rule(const struct policy *policy, const struct rule *rule, struct error *err)
{
	g_autofree char *absolute = dirs_expand(policy->dirs, rule->pattern);
	struct rule wanted = *rule;

	if (rule->kind == RULE_LIMIT)
		return 0;
	if (rule->kind == RULE_USE)
		return packs_check_name(rule->pattern, err);
	if (rule->kind == RULE_CREDENTIAL && credential_check(policy->dirs, rule, err) < 0)
		return -EINVAL;
	wanted.kind = rule->source ? RULE_CONNECT : rule->kind;
	wanted.pattern = absolute ?: rule->pattern;

	struct decision decision = decide_typed_rule(policy, &wanted);

	if (decision.allowed || !decision.rule)
		return 0;

	g_autofree char *denial = policy_describe(policy, decision.rule);

	error_set(err, -EPERM, "that would have no effect, because deny wins: %s", denial);
	return error_hint(err, -EPERM, "%s",
			  decision.rule->line && !decision.rule->pack
				  ? "remove or narrow that line first"
				  : "");
}

int allow_rule(const struct dirs *dirs, const struct rule *rule, const struct allowing *allowing,
	       const char **ret_caution, struct error *err)
{
	const struct session_info session = { .command = (char *[]){ NULL }, .dirs = *dirs };
	g_autoptr(Usage) nothing = usage_new();
	AUTO_DRAFTING struct drafting drafting = { 0 };
	g_autofree char *target = rule_target(rule);
	int r = start(&session, nothing, allowing, &drafting, err)
			?: check_rule(drafting.policy, rule, err);

	if (r < 0)
		return r;
	*ret_caution = caution_for(drafting.widener, rule);
	draft_add(drafting.draft, section_for(rule), rule->kind, false, target, ADDED);
	return finish(drafting.draft, allowing, err);
}
