/* From refusals to rules, with the user choosing. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/learner/learner.h"
#include "learner/draft.h"

static void add_refusal(const struct event *event, void *usage)
{
	usage_add_refusal(usage, event);
}

static enum section section_for(const struct rule *rule)
{
	if (rule->kind == RULE_SYMLINK)
		return SECTION_SYMLINKS;
	if (rule_is_on_scratch(rule))
		return SECTION_STATE;
	if (rule->target == TARGET_PATH)
		return rule_is_on_project(rule) ? SECTION_PROJECT : SECTION_FILES;
	return rule->target == TARGET_VARIABLE ? SECTION_ENVIRONMENT : SECTION_NETWORK;
}

static void let_user_choose(struct draft *draft, offer_chooser *choose, void *data)
{
	FOR_EACH_PTR(struct proposal, proposal, draft->proposals) {
		g_autofree char *who = tally_format(&proposal->tally);
		bool cautious = proposal->section == SECTION_LEFT_OUT;

		if (!proposal->dropped)
			proposal->dropped =
				!choose(&(struct offer){ proposal->line, who,
							 cautious ? proposal->why : NULL },
					data);
		if (cautious)
			proposal->section = section_for(proposal->rule);
	}
}

static void list_rules(const struct draft *draft, GPtrArray *added)
{
	FOR_EACH_PTR(const struct proposal, proposal, draft->proposals)
		if (!proposal->dropped)
			g_ptr_array_add(added, rule_copy(proposal->rule));
}

/* An edit locks out all other edits, so it is opened only after the user has answered. */
static int save_draft(struct draft *draft, const char *path, struct error *err)
{
	g_autoptr(ProfileEdit) edit = NULL;
	int r = profile_edit_open(path, &edit, err);

	if (r < 0)
		return r;
	draft_apply(draft, edit);
	return profile_edit_save(edit, err);
}

static int offer_usage(const struct session_info *session, const struct usage *usage,
		       const char *path, offer_chooser *choose, void *data, bool save,
		       GPtrArray *added, struct error *err)
{
	g_autoptr(Profile) profile = NULL;
	int r = profile_load(path, &profile, err);

	if (r < 0)
		return r;

	g_autoptr(Policy) policy = policy_new(profile, &session->dirs);
	g_autoptr(Widener) widener = widener_new(session, usage);
	g_autoptr(Draft) draft = draft_new(widener, policy);

	draft->from_refusals = true;
	draft_add_usage(draft);
	draft_reduce(draft);
	let_user_choose(draft, choose, data);
	draft_complete(draft);
	r = save ? save_draft(draft, path, err) : 0;
	list_rules(draft, added);
	return r;
}

int allow_refusals(struct record *record, const char *path, offer_chooser *choose, void *data,
		   GPtrArray *added, struct error *err)
{
	g_autoptr(Usage) usage = usage_new();

	return record_each_refusal(record, add_refusal, usage, err)
		       ?: offer_usage(record_info(record), usage, path, choose, data, true, added,
				      err);
}

int allow_event(const struct session_info *session, const struct event *event,
		offer_chooser *choose, void *data, bool save, GPtrArray *added, struct error *err)
{
	g_autoptr(Usage) usage = usage_new();

	usage_add_refusal(usage, event);
	return offer_usage(session, usage, session->profile, choose, data, save, added, err);
}

static const char *caution_for(struct widener *widener, const struct rule *rule)
{
	bool on_path = rule->target == TARGET_PATH || rule->target == TARGET_SOCKET;
	g_autofree char *glob = on_path ? dirs_expand(widener->dirs, rule->pattern) : NULL;
	g_autofree char *path = on_path ? glob ? glob_base(glob, NULL) : NULL
					: endpoint_format(rule->pattern, rule->port);

	if (!path || rule->kind == RULE_ENV || rule->kind == RULE_SYMLINK ||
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

int allow_rule(const struct dirs *dirs, const struct profile *profile, const struct rule *rule,
	       GPtrArray *added, const char **ret_caution, struct error *err)
{
	const struct session_info session = { .command = (char *[]){ NULL }, .dirs = *dirs };
	g_autoptr(Usage) nothing = usage_new();
	g_autoptr(Policy) policy = policy_new(profile, dirs);
	g_autoptr(Widener) widener = widener_new(&session, nothing);
	g_autoptr(Draft) draft = draft_new(widener, policy);
	g_autofree char *target = rule_target(rule);
	g_autofree char *absolute = dirs_expand(dirs, rule->pattern);
	struct rule wanted = *rule;

	wanted.pattern = absolute ?: rule->pattern;

	struct decision decision = decide_typed_rule(policy, &wanted);

	if (!decision.allowed && decision.rule) {
		g_autofree char *denial = policy_describe(policy, decision.rule);

		error_set(err, -EPERM, "that would have no effect, because deny wins: %s", denial);
		return error_hint(err, -EPERM, "%s",
				  decision.rule->line ? "remove or narrow that line first" : "");
	}
	*ret_caution = caution_for(widener, rule);
	draft->from_refusals = true;
	draft_add(draft, section_for(rule), rule->kind, false, target,
		  "added with agenttrace allow");
	draft_complete(draft);

	int r = save_draft(draft, profile->path, err);

	list_rules(draft, added);
	return r;
}
