/* Judging calls that reach other processes, or that would build a sandbox within ours. */
#include <signal.h>

#include "tracer/judge/judge.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/tasks.h"

static const struct verdict out_of_reach = {
	OUTCOME_REFUSE, EPERM, .guard = "processes outside the session are out of reach"
};

bool is_closed_to(const struct caller *caller, pid_t pid)
{
	g_autoptr(Process) known = tasks_peek(caller->tasks, pid);

	return known ? known->hidden && known != caller->process : !proc_is_descendant(pid);
}

struct verdict judge_sandbox(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };

	if (call->is_sandboxing)
		refuse(&trial, EPERM, "mounts and namespaces cannot be used under a profile");
	return trial.verdict;
}

static bool exists(pid_t target)
{
	return kill(target, 0) == 0 || errno != ESRCH;
}

/* Landlock refuses these too, at every version. Judging them puts the refusal on record. */
struct verdict judge_inspect(const struct judge *judge, const struct call *call)
{
	if (call->target <= 0 || !is_closed_to(&call->caller, call->target))
		return (struct verdict){ OUTCOME_ALLOW };
	return exists(call->target) ? out_of_reach : (struct verdict){ OUTCOME_PRETEND, ESRCH };
}

static bool reaches_inside(const struct call *call)
{
	pid_t target = call->target;

	if (target == call->caller.pid || target == call->caller.tid)
		return true;
	if (target > 0)
		return tasks_is_inside(call->caller.tasks, target);
	/* Only kill is narrowed to the session's own members of a group. */
	if (call->spec->form == FORM_GROUP)
		return target >= -1 || tasks_is_inside(call->caller.tasks, -target) ||
		       proc_signal_descendants(-target, 0, 0) > 0;
	return call->spec->form != FORM_OWNER || !target ||
	       tasks_is_inside(call->caller.tasks, -target);
}

struct verdict judge_signal(const struct judge *judge, const struct call *call)
{
	if (call->spec->form == FORM_MANY)
		return out_of_reach;
	if (reaches_inside(call))
		return (struct verdict){ OUTCOME_ALLOW };
	if (!exists(call->target))
		return (struct verdict){ OUTCOME_PRETEND, ESRCH };
	/*
	 * Signal 0 only asks whether it is there, as programs do of a lock's owner. /proc says so
	 * too.
	 */
	return call->spec->flags && !call->flags ? (struct verdict){ OUTCOME_PRETEND, 0 }
						 : out_of_reach;
}
