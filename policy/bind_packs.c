#include "policy/bind_packs.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/decide.h"
#include "agenttrace/policy/packs.h"
#include "policy/symlinks.h"

struct rule rule_of_fact(const struct fact *fact, enum rule_kind kind)
{
	return (struct rule){ kind, rule_kind_is_network(kind) ? TARGET_SOCKET : TARGET_PATH,
			      .line = fact->line, .pack = fact->pack->name };
}

void policy_bind_at(struct policy *policy, struct rule rule, const char *glob)
{
	g_autofree char *brief = dirs_abbreviate_glob(&(struct dirs){ policy->dirs->home }, glob);

	rule.pattern = brief;
	policy_add_binding(policy, policy_copy_rule(policy, &rule), glob);
}

bool value_is_too_wide(const struct policy *policy, const char *pattern, const char *glob)
{
	const char *rest;
	g_autofree char *base = glob_base(glob, &rest);
	g_autofree char *real = *pattern == '$' && g_str_has_prefix(rest, "/*")
					? path_resolve(base, NULL, NULL)
					: NULL;

	return real && (path_is_within(policy->dirs->home, real) || dirs_is_temporary_root(real));
}

void policy_bind_everywhere(struct policy *policy, struct places *places, struct rule rule,
			    const char *pattern)
{
	if (g_str_has_prefix(pattern, "$PROJECT") || streq(pattern, SCRATCH_GLOB)) {
		rule.pattern = (char *)pattern;
		policy_bind_rule(policy, policy_copy_rule(policy, &rule));
		return;
	}

	g_autoptr(GPtrArray) globs =
		places_expand(places, pattern, rule.deny ? WHEREVER_IT_MAY_BE : WHERE_IT_IS);

	FOR_EACH_PTR(const char, glob, globs)
		if (!value_is_too_wide(policy, pattern, glob))
			policy_bind_at(policy, rule, glob);
}

static void add_target(struct policy *policy, struct places *places, const struct fact *fact,
		       const char *target)
{
	enum rule_kind kind = RULE_READ;
	g_autoptr(Rule) parsed = NULL;

	if (fact->kind == FACT_RULE)
		rule_kind_from_name(*fact->words, &kind);

	struct rule rule = rule_of_fact(fact, kind);

	rule.masks = fact->kind == FACT_PUBLIC;
	if (kind <= RULE_EXEC) {
		policy_bind_everywhere(policy, places, rule, target);
	} else if (g_str_has_prefix(target, "unix:") && target[strlen("unix:")] != '@') {
		policy_bind_everywhere(policy, places, rule, target + strlen("unix:"));
	} else if (rule_new(kind, false, target, &parsed, &(struct error){ 0 }) == 0) {
		parsed->line = rule.line;
		parsed->pack = rule.pack;
		policy_add_rule(policy, policy_copy_rule(policy, parsed));
	}
}

static bool is_in_repository(const char *pattern)
{
	return g_str_has_prefix(pattern, "$REPOSITORY") || g_str_has_prefix(pattern, "$GIT_FOLDER");
}

static bool writes_repository(const struct fact *fact, const char *target)
{
	return streq(*fact->words, "write") && is_in_repository(target);
}

static bool may_write_project(const struct policy *policy)
{
	g_autofree char *inside = g_build_filename(policy->dirs->project ?: "/", "name", NULL);

	return decide_path(policy, RULE_WRITE, inside).allowed;
}

void policy_bind_pack(struct policy *policy, struct places *places, const struct pack *pack)
{
	FOR_EACH_PTR(const struct fact, fact, pack->facts) {
		if (fact->kind == FACT_SETTINGS || fact->kind == FACT_SECRET_SETTINGS)
			add_target(policy, places, fact, fact->words[1]);
		else if (fact->kind == FACT_RULE || fact->kind == FACT_PUBLIC ||
			 fact->kind == FACT_KNOWN_HOSTS)
			for (char **target = fact->words + 1; *target; target++)
				if (!writes_repository(fact, *target))
					add_target(policy, places, fact, *target);
	}
}

void policy_bind_repository(struct policy *policy, struct places *places, bool for_mounts)
{
	if (!may_write_project(policy))
		return;
	FOR_EACH_PTR(const struct pack, pack, policy->packs)
		FOR_EACH_PTR(const struct fact, fact, pack->facts)
			for (char **target = fact->words + 1; *target; target++)
				if (for_mounts && fact->kind == FACT_EXPORT_WRITE)
					policy_bind_everywhere(policy, places,
							       rule_of_fact(fact, RULE_WRITE),
							       *target);
				else if (!for_mounts && writes_repository(fact, *target))
					add_target(policy, places, fact, *target);
}

/*
 * A draft is guarded too. Or a session could change the draft of the user's own git, which would
 * then put it in place.
 */
static void bind_draft(struct policy *policy, const struct fact *fact, const char *file)
{
	g_autofree char *glob = packs_draft_of(file, fact->words[4]);
	struct rule rule = rule_of_fact(fact, RULE_WRITE), guard = rule;

	rule.save_steps = SAVE_BIT(SAVE_DRAFT);
	guard.deny = guard.is_shallow = true;
	guard.guards = "another program's draft of its settings";
	policy_bind_at(policy, rule, glob);
	policy_bind_at(policy, guard, glob);
}

static void allow_saving(struct policy *policy, struct places *places, const struct fact *fact)
{
	struct rule rule = rule_of_fact(fact, RULE_WRITE);
	guint first = policy->bindings->len;

	rule.save_steps = BY_REVIEW;
	policy_bind_everywhere(policy, places, rule, fact->words[1]);
	policy_bind_symlinks(policy, first);
	for (guint i = first, end = policy->bindings->len; i < end; i++)
		bind_draft(policy, fact, ((struct binding *)policy->bindings->pdata[i])->glob);
}

void policy_bind_saves(struct policy *policy, struct places *places)
{
	const GPtrArray *facts = packs_facts(FACT_SAVES);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		bool is_the_projects = g_str_has_prefix(fact->words[1], "$PROJECT") ||
				       is_in_repository(fact->words[1]);

		/* A name in any directory gets no rule. It is only reviewed. */
		if (g_ptr_array_find(policy->packs, fact->pack, NULL) &&
		    !g_str_has_prefix(fact->words[1], "/**/") &&
		    (!is_the_projects || may_write_project(policy)))
			allow_saving(policy, places, fact);
	}
}
