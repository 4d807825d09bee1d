#include "tracer/judge/judge.h"

bool refuse(struct request *req, int error, const char *reason)
{
	struct event *event = &req->event;
	bool enforcing = req->session->enforcing;

	if (event->result > 0) {
		if (enforcing)
			request_return(req, -event->result);
		return false;
	}
	req->noteworthy = true;
	event->verdict = enforcing ? VERDICT_DENY : VERDICT_WOULD_DENY;
	event->reason = reason;
	if (enforcing)
		request_return(req, -error);
	return false;
}

bool obey(struct request *req, struct decision decision, struct need need)
{
	if (decision.allowed)
		return true;
	if (req->event.result > 0)
		return refuse(req, EACCES, NULL);
	if (decision.rule)
		return refuse(
			req, EACCES,
			request_keep(req, policy_describe(req->session->policy, decision.rule)));

	const char *missing = request_keep(req, need_format(&need));

	if (req->granted && g_strv_contains((const char *const *)req->granted, missing))
		return true;
	need.path = need.path ? request_keep(req, g_strdup(need.path)) : NULL;
	req->event.missing = need;
	return refuse(req, EACCES, NULL);
}

bool obey_path(struct request *req, struct decision decision, enum rule_kind kind, const char *path)
{
	if (streq(path, req->at.path))
		decision = scratch_confirm(req, &req->at, decision);
	if (streq(path, req->to.path))
		decision = scratch_confirm(req, &req->to, decision);
	if (decision.allowed)
		return true;

	return obey(req, decision, (struct need){ kind, path });
}
