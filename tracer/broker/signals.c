/* Signals, on kernels whose Landlock cannot keep them within the session. */
#include <signal.h>

#include "tracer/broker/broker.h"
#include "tracer/judge/landlock.h"
#include "tracer/tracee/proc.h"

/* The caller's own group also holds the foreground, and whatever shares its pipeline. */
static int signal_group(const struct call *call)
{
	pid_t group = call->target == -1 ? 0
		      : call->target	 ? -call->target
					 : getpgid(call->caller.pid);
	pid_t spared = call->target == -1 ? call->caller.pid : 0;

	if (call->flags > (unsigned)SIGRTMAX)
		return -EINVAL;
	return group >= 0 && proc_signal_descendants(group, spared, (int)call->flags) ? 0 : -ESRCH;
}

void broker_signal(struct job *job)
{
	const struct call *call = job->call;
	enum form form = call->spec->form;

	if (job->broker->landlock->abi >= ABI_SCOPES)
		return;
	/* A pid in a register cannot change, unlike one in memory or behind a descriptor. */
	if (form == FORM_IN_MEMORY)
		job_return(job, -EINVAL);
	else if (form == FORM_PIDFD && job_may_act(job))
		job_return(job,
			   call->target ? or_errno(kill(call->target, (int)call->flags)) : -ESRCH);
	else if (form == FORM_GROUP && call->target <= 0 && job_may_act(job))
		job_return(job, signal_group(call));
}
