/* Two small changes to what the command asks for, without which watching would disturb it more. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tracer/broker/broker.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/tasks.h"

/*
 * A signal that arrives before we have picked a call up fails it with EINTR, even an open that
 * alone could never be interrupted. Shells take SIGCHLD all the time and do not expect that. With
 * SA_RESTART the kernel repeats the call instead. The C library passes a copy, which we amend.
 */
void repair_restart(struct job *job)
{
	const struct call *call = job->call;
	uint64_t action[2]; /* the handler, then the flags */
	uint64_t address = call_value(call, 0);

	if (!address || tracee_read_words(&call->caller, address, action, 2) < 0 ||
	    action[0] <= (uintptr_t)SIG_IGN || (action[1] & SA_RESTART) ||
	    !caller_is_waiting(&call->caller))
		return;

	uint32_t flags = (uint32_t)action[1] | SA_RESTART;

	tracee_write(call->caller.tid, address + call->caller.word_size, &flags, sizeof(flags));
}

/*
 * A process that is not dumpable is closed to us too. So we only pretend to make it so, and see to
 * it that it still leaves no core file.
 */
void repair_dumpable(struct job *job)
{
	const struct call *call = job->call;
	struct process *process = call->caller.process;
	struct rlimit core;

	if ((int)call_value(call, 0) == PR_GET_DUMPABLE) {
		if (process->hidden)
			job_return(job, 0);
	} else if (call_value(call, 1) == 1) {
		process->hidden = false;
	} else if (call_value(call, 1) == 0 && caller_is_waiting(&call->caller)) {
		if (prlimit(process->pid, RLIMIT_CORE, NULL, &core) == 0)
			prlimit(process->pid, RLIMIT_CORE, &(struct rlimit){ 0, core.rlim_max },
				NULL);
		process->hidden = true;
		job_return(job, 0);
	}
}
