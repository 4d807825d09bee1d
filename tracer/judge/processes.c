/* Judging calls that reach other processes, or that would build a sandbox within ours. */
#include <signal.h>

#include "tracer/judge/judge.h"
#include "tracer/judge/landlock.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/tasks.h"

static const char outside[] = "processes outside the session are out of reach";

bool is_closed_to_caller(const struct request *req, pid_t pid)
{
	const struct process *known = tasks_peek(req->session->tasks, pid);

	return known ? known->hidden && known != req->process : !proc_is_descendant(pid);
}

void judge_sandbox(struct request *req)
{
	if (req->noteworthy)
		refuse(req, EPERM, "mounts and namespaces cannot be used under a profile");
}

static bool exists(pid_t target)
{
	return kill(target, 0) == 0 || errno != ESRCH;
}

/* Landlock refuses these too, at every version. Judging them puts the refusal on record. */
void judge_inspect(struct request *req)
{
	if (req->target <= 0 || !is_closed_to_caller(req, req->target))
		return;
	if (!exists(req->target))
		req->event.result = ESRCH;
	refuse(req, EPERM, outside);
}

static bool reaches_inside(const struct request *req)
{
	pid_t target = req->target;

	if (target == req->pid || target == req->tid)
		return true;
	if (target > 0)
		return tasks_is_inside(req->session->tasks, target);
	/* Only kill is narrowed to the session's own members of a group. */
	if (req->spec->form == FORM_GROUP)
		return target >= -1 || tasks_is_inside(req->session->tasks, -target) ||
		       proc_signal_descendants(-target, 0, 0) > 0;
	return req->spec->form != FORM_OWNER || !target ||
	       tasks_is_inside(req->session->tasks, -target);
}

void judge_signal(struct request *req)
{
	bool is_probe = req->spec->flags && !req->flags;

	if (req->spec->form == FORM_MANY) {
		refuse(req, EPERM, outside);
		return;
	}
	if (reaches_inside(req))
		return;
	if (!exists(req->target))
		req->event.result = ESRCH;
	/*
	 * Signal 0 asks only whether it is there, as programs do of a lock's owner. /proc tells
	 * that too.
	 */
	if (is_probe && req->event.result <= 0) {
		if (req->session->enforcing)
			request_return(req, 0);
		return;
	}
	req->event.detail = request_keep(req, g_strdup_printf("process %d", req->target));
	refuse(req, EPERM, outside);
}
