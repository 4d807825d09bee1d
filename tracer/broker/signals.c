/* Signals, on kernels whose Landlock cannot keep them within the session. */
#include <signal.h>

#include "tracer/broker/broker.h"
#include "tracer/judge/landlock.h"
#include "tracer/monitor/actions.h"
#include "tracer/tracee/proc.h"

/* The caller's own group also holds the foreground, and whatever shares its pipeline. */
static int signal_group(const struct request *req)
{
	pid_t group = req->target == -1 ? 0 : req->target ? -req->target : getpgid(req->pid);
	pid_t spared = req->target == -1 ? req->pid : 0;

	if (req->flags > (unsigned)SIGRTMAX)
		return -EINVAL;
	return group >= 0 && proc_signal_descendants(group, spared, (int)req->flags) ? 0 : -ESRCH;
}

void broker_signal(struct request *req)
{
	enum form form = req->spec->form;

	if (req->session->enforcer->landlock->abi >= ABI_SCOPES)
		return;
	/* A pid in a register cannot change, unlike one in memory or behind a descriptor. */
	if (form == FORM_IN_MEMORY)
		request_return(req, -EINVAL);
	else if (form == FORM_PIDFD && broker_may_act(req))
		request_return(req,
			       req->target ? or_errno(kill(req->target, (int)req->flags)) : -ESRCH);
	else if (form == FORM_GROUP && req->target <= 0 && broker_may_act(req))
		request_return(req, signal_group(req));
}
