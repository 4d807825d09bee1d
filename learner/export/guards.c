#include "learner/export/guards.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/secrets.h"

/* A path that the guard covers: its own pattern, with a letter for each star. */
static char *sample_of(const struct binding *guard)
{
	const char *rest;
	g_autofree char *base = glob_base(guard->glob, &rest);
	g_autofree char *names = g_strdelimit(g_strdup(rest), "*", 'x');

	return g_build_filename(base, names, NULL);
}

bool export_guard_holds(const struct policy *policy, const struct binding *guard)
{
	enum rule_kind kind = guard->rule->kind;
	g_autofree char *sample = sample_of(guard);
	struct decision whole = decide_path(policy, kind, sample);

	if (kind == RULE_CONNECT || guard->rule->only_symlinks || whole.allowed)
		return false;
	/* If a tree reaches it, it must be hidden, even at the cost of a part that a rule names. */
	if (whole.is_reached)
		return true;
	FOR_EACH_PTR(const struct binding, part, policy->bindings)
		if (!part->rule->deny && glob_match(binding_reach(guard), part->base) &&
		    decide_path(policy, kind, part->base).allowed)
			return false;
	return true;
}

static void look_into(const char *path, void *found)
{
	*(bool *)found |= secrets_are_in_file(path);
}

/* A launch can be long after the export, so a file that is meant for secrets is always hidden. */
static bool is_meant_for_secrets(const struct rule *guard)
{
	const GPtrArray *facts = packs_facts(FACT_SECRET_SETTINGS);

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (fact->line == guard->line && streq(fact->pack->name, guard->pack))
			return true;
	return false;
}

bool export_guard_hides(const struct policy *policy, const struct binding *guard)
{
	g_autofree char *sample = sample_of(guard);
	struct decision decision = decide_path(policy, RULE_READ, sample);
	bool found = is_meant_for_secrets(guard->rule);

	if (!guard->rule->masks || (decision.allowed && !decision.masked))
		return false;
	glob_expand(guard->glob, look_into, &found);
	return found;
}
