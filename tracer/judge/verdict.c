#include "agenttrace/common/glob.h"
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

bool obey(struct request *req, struct decision decision, enum rule_kind kind, const char *target)
{
	if (decision.allowed)
		return true;
	if (req->event.result > 0)
		return refuse(req, EACCES, NULL);
	if (decision.rule)
		return refuse(
			req, EACCES,
			request_keep(req, policy_describe(req->session->policy, decision.rule)));

	const char *missing = request_keep(req, rule_line(kind, false, target));

	if (req->granted && g_strv_contains((const char *const *)req->granted, missing))
		return true;
	req->event.missing = missing;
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

	g_autofree char *glob = glob_quote(path);
	g_autofree char *target = g_strconcat(kind >= RULE_CONNECT ? "unix:" : "", glob, NULL);

	return obey(req, decision, kind, target);
}
