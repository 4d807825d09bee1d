#include "policy/guards.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

/* Such names stay guarded in a directory that moves within the tree. */
static bool stays_under(const struct guards *guards, const struct binding *guard)
{
	const char *other_end = guards->request->other_end;

	return guard_is_on_a_name(guard) && path_is_within(guards->request->path, guard->base) &&
	       path_is_within(other_end, guard->base) &&
	       !path_is_within(other_end, guards->policy->dirs->project);
}

static bool concerns(const struct guards *guards, const struct binding *guard)
{
	const struct rule *rule = guard->rule;
	const struct request *request = guards->request;

	if (rule->spares_project && path_is_within(request->path, guards->policy->dirs->project))
		return false;
	if (rule->save_steps & SAVE_BIT(request->save_step))
		return false;
	if (rule->only_symlinks && request->write != WRITE_SYMLINK && !request->other_end)
		return false;
	/* Where the user lets a session write, a clone or a checkout must write these. */
	if (rule->masks && guard_is_on_a_name(guard))
		return request->kind == RULE_READ;
	return rule_governs(rule, request->kind) || (rule->masks && request->kind == RULE_READ);
}

static void note_guard(const void *guard, void *data)
{
	struct guards *guards = data;

	if (!concerns(guards, guard))
		return;
	if (guards->count < MOST_GUARDS_ON_A_PATH)
		guards->on_path[guards->count++] = guard;
	else
		guards->unnameable = guard;
}

void guards_find(const struct policy *policy, const struct request *request, struct guards *ret)
{
	ret->policy = policy;
	ret->request = request;
	ret->count = 0;
	ret->unnameable = NULL;
	if (policy->ignores_case)
		bindings_match_in_any_case(policy->guards, request->path, note_guard, ret);
	else
		glob_index_match(request->kind == RULE_CONNECT ? policy->socket_guards
							       : policy->file_guards,
				 request->path, note_guard, ret);
	if (request->found_guard)
		note_guard(request->found_guard, ret);
	if (!request->whole_tree)
		return;
	FOR_EACH_PTR(const struct binding, guard, policy->guards)
		if (concerns(ret, guard) && glob_reaches_below(guard->glob, request->path) &&
		    !glob_match(binding_reach(guard), request->path) && !stays_under(ret, guard))
			ret->unnameable = guard;
}

static bool names(const struct guards *guards, const struct binding *allowing,
		  const struct binding *guard)
{
	const char *guarded = binding_reach(guard);
	size_t tree = glob_is_tree(allowing->glob) ? strlen("/**") : 0;

	if (allowing->is_scratch || guard->rule->only_symlinks || guard->rule->has_credential)
		return false;
	/* Starting in ~/.ssh does not make $PROJECT a name for the keys. */
	if (glob_match(guarded, allowing->base))
		return !rule_is_on_project(allowing->rule) ||
		       !streq(allowing->base, guards->policy->dirs->project);

	/* A rule may repeat the guard's star, but the two of a tree stand for no name. */
	g_autofree char *stem = g_strndup(allowing->glob, strlen(allowing->glob) - tree);

	return glob_match(guarded, stem);
}

/*
 * A pack's tree to write is a cache or an agent's state, and no project. And where the user lets a
 * session write, git must not commit placeholders. Under `learn`, no line of theirs has said that.
 */
static bool is_own_work(const struct rule *writing, const struct rule *guard)
{
	return writing->pack || (guard->masks && writing->line);
}

const struct rule *guards_veto(const struct guards *guards, const struct binding *allowing,
			       bool *masked)
{
	if (guards->unnameable)
		return guards->unnameable->rule;
	for (size_t i = 0; i < guards->count; i++) {
		const struct binding *guard = guards->on_path[i];
		bool is_named = names(guards, allowing, guard) ||
				(guard_is_on_a_name(guard) && allowing->rule->kind == RULE_WRITE &&
				 is_own_work(allowing->rule, guard->rule));
		bool only_masks = guard->rule->masks && guards->request->kind == RULE_READ;

		if (!only_masks && !is_named)
			return guard->rule;
		/* A pack names its settings, but only the user can ask for the secrets in them. */
		if (only_masks &&
		    (!is_named || (allowing->rule->pack && !guard_is_on_a_name(guard))))
			*masked = true;
	}
	return NULL;
}
