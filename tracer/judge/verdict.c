#include "tracer/judge/verdict.h"

#include "agenttrace/schema/tmp_owners.h"
#include "tracer/judge/own_objects.h"
#include "tracer/judge/saves.h"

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

static struct decision decide_with_saves(struct trial *trial, struct request request,
					 const struct resolved_path *place)
{
	const struct judge *judge = trial->judge;
	struct part part = place && request.kind == RULE_WRITE
				   ? trial->call->parts[place == &trial->call->to]
				   : (struct part){ 0 };
	struct decision decision = decide_with_part(judge->policy, request, part);
	bool is_pinned = decision.rule && !decision.allowed && decision.rule->guards;

	if (!(decision.veto || is_pinned) || !place)
		return decision;
	/* The steps before SAVE_OWN are all ways to write. */
	if (request.kind != RULE_WRITE)
		request.save_step = SAVE_OWN - 1;
	while (++request.save_step < SAVE_STEP_COUNT) {
		if (!call_can_be(trial->call, place, request.save_step, judge->own_objects))
			continue;

		struct decision as_step = decide_with_part(judge->policy, request, part);

		if (as_step.allowed) {
			trial->verdict.steps[place == &trial->call->to] = request.save_step;
			/* Another program may make its draft meanwhile. */
			trial->verdict.must_be_new |= (request.save_step == SAVE_DRAFT ||
						       request.save_step == SAVE_OWN) &&
						      !resolved_path_exists(place);
			return as_step;
		}
	}
	return decision;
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
	struct decision if_own = decide_with_saves(trial, request, place);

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
