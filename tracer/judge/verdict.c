#include "tracer/judge/verdict.h"

#include "agenttrace/schema/tmp_owners.h"
#include "tracer/judge/own_objects.h"

void verdict_clear(struct verdict *verdict)
{
	g_free((char *)verdict->missing.path);
	g_free((char *)verdict->missing.host);
}

bool pretend(struct trial *trial, int error)
{
	trial->verdict = (struct verdict){ OUTCOME_PRETEND, error };
	return false;
}

bool refuse(struct trial *trial, int error, const char *guard)
{
	if (call_is_bound_to_fail(trial->call))
		return pretend(trial, trial->call->predicted);
	trial->verdict = (struct verdict){ OUTCOME_REFUSE, error, .guard = guard };
	return false;
}

static bool is_granted(const GArray *granted, const struct need *need)
{
	for (guint i = 0; granted && i < granted->len; i++)
		if (need_equal(&g_array_index(granted, struct need, i), need))
			return true;
	return false;
}

bool refuse_unless(struct trial *trial, struct decision decision, const struct need *need)
{
	struct verdict *verdict = &trial->verdict;
	bool is_uncovered = !decision.rule && !decision.guard;

	if (decision.allowed || (is_uncovered && is_granted(trial->judge->granted, need))) {
		verdict->rule = verdict->rule ?: decision.rule;
		verdict->masked |= decision.masked;
		verdict->loopback_only |= decision.loopback_only;
		return true;
	}
	refuse(trial, EACCES, decision.guard);
	verdict->rule = decision.rule;
	verdict->veto = decision.veto;
	if (is_uncovered && verdict->outcome == OUTCOME_REFUSE)
		verdict->missing = (struct need){ need->kind, g_strdup(need->path),
						  g_strdup(need->host), need->port };
	return false;
}

/* A free name in /tmp is good only for making something new, as anyone may take it meanwhile. */
static bool makes_something_at(const struct call *call, const struct resolved_path *place)
{
	if (place == &call->to)
		return !call_is_exchange(call);
	return call->op == OP_CREATE || call->op == OP_LISTEN;
}

static bool is_own_tmp(const struct trial *trial, const char *path, const char *entry,
		       const struct resolved_path *place)
{
	const struct judge *judge = trial->judge;

	if (!place || !judge->own_objects)
		return tmp_is_claimed_or_free(judge->tmp_owners, path);
	/*
	 * The command can hold anyone's file by an O_PATH descriptor until that is deleted, and its
	 * name is free. So a deleted file counts only if it was the session that deleted it.
	 */
	if (place->deleted)
		return S_ISDIR(place->st.st_mode) ||
		       own_objects_has_file(judge->own_objects, place->dir, place->name);
	if (!streq(entry, path))
		return tmp_is_claimed(judge->tmp_owners, entry, -1);
	if (!resolved_path_exists(place))
		return makes_something_at(trial->call, place);

	int file = *place->name ? place->file : place->dir;

	/* Another thread may have deleted it, and so ended its claim, since the walk. */
	return tmp_is_claimed(judge->tmp_owners, entry, file) ||
	       own_objects_has_file(judge->own_objects, file, "");
}

/* The step in saving settings that the call would be at @place, if that is the right path. */
static enum save_step step_at(const struct call *call, const struct resolved_path *place)
{
	if (place == &call->to)
		return call_saves_harmlessly(call) ? SAVE_RENAME : SAVE_NONE;
	/*
	 * `git init` tries out chmod on its config. Settings that cannot be read would be skipped.
	 */
	if (call->action == ACT_CHMOD && (call_value(call, 0) & (S_IRUSR | S_IWOTH)) == S_IRUSR)
		return SAVE_MODE;

	bool makes = call->action == ACT_OPEN && call->op == OP_CREATE && !call_is_tmpfile(call);
	bool adjusts = call->op == OP_ATTR && call->action != ACT_TRUNCATE;

	return makes || adjusts || call->save || call->op == OP_DELETE ? SAVE_DRAFT : SAVE_NONE;
}

static bool may_be_own_draft(const struct trial *trial, const struct resolved_path *place)
{
	struct own_objects *own = trial->judge->own_objects;

	return !own || !resolved_path_exists(place) ||
	       own_objects_has_file(own, place->dir, place->name);
}

static struct decision decide_with_saves(struct trial *trial, struct request request,
					 const struct resolved_path *place)
{
	struct decision decision = decide(trial->judge->policy, &request);

	if (decision.rule || !decision.veto || !place || request.kind != RULE_WRITE)
		return decision;
	request.save_step = step_at(trial->call, place);

	struct decision as_step = decide(trial->judge->policy, &request);

	if (!as_step.allowed ||
	    (request.save_step == SAVE_DRAFT && !may_be_own_draft(trial, place)))
		return decision;
	trial->verdict.saves = true;
	return as_step;
}

struct decision decide_on_file(struct trial *trial, struct request request,
			       const struct resolved_path *place)
{
	struct decision decision = decide_with_saves(trial, request, place);

	g_autofree char *entry = decision.rule ? NULL : dirs_scratch_entry(request.path);

	if (!entry)
		return decision;
	request.is_own_tmp = true;

	/* Looking up the owner costs system calls, so first see whether it would matter. */
	struct decision if_own = decide(trial->judge->policy, &request);

	decision.veto = decision.veto ?: if_own.veto;
	if (!if_own.rule || !is_own_tmp(trial, request.path, entry, place))
		return decision;
	trial->verdict.must_be_new |=
		place && !resolved_path_exists(place) && streq(entry, request.path);
	return if_own;
}

bool require(struct trial *trial, struct request request, const struct resolved_path *place)
{
	return refuse_unless(trial, decide_on_file(trial, request, place),
			     &(struct need){ request.kind, request.path });
}
