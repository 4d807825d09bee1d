#include "tracer/judge/judge.h"

struct verdict judge_call(const struct judge *judge, const struct call *call,
			  judge_function *function)
{
	struct trial trial = { judge, call };

	if (call->gap)
		refuse(&trial, EACCES, "agenttrace could not see what the call was for");
	else if (call->at.outsider || call->to.outsider)
		refuse(&trial, EACCES, "it leads through a process outside the session");
	else
		trial.verdict = (function ?: judge_unknown)(judge, call);
	if (trial.verdict.outcome == OUTCOME_ALLOW && call->intake.objection)
		refuse(&trial, EACCES, call->intake.objection);
	return trial.verdict;
}

struct verdict judge_harmless(const struct judge *judge, const struct call *call)
{
	return (struct verdict){ OUTCOME_ALLOW };
}

struct verdict judge_unknown(const struct judge *judge, const struct call *call)
{
	/* A socketcall whose arguments we cannot read would fail in the kernel too. */
	if (call->indirect && !call->spec)
		return (struct verdict){ OUTCOME_PRETEND, EFAULT };
	return (struct verdict){ OUTCOME_REFUSE, ENOSYS,
				 .guard = "agenttrace does not know how to judge this call" };
}
