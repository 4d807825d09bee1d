/* Two small changes to what the command asks for, without which watching would disturb it more. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tracer/decode/decode.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/tasks.h"

/*
 * A signal that arrives before we have picked a call up fails it with EINTR, even an open that
 * alone could never be interrupted. Shells take SIGCHLD all the time and do not expect that. With
 * SA_RESTART the kernel repeats the call instead. The C library passes a copy, which we amend.
 */
int repair_restart(struct request *req)
{
	uint64_t action[2]; /* the handler, then the flags */
	uint64_t address = request_value(req, 0);

	req->noteworthy = false;
	if (!address || tracee_read_words(req, address, action, 2) < 0 ||
	    action[0] <= (uintptr_t)SIG_IGN || (action[1] & SA_RESTART) || !request_is_pending(req))
		return 0;

	uint32_t flags = (uint32_t)action[1] | SA_RESTART;

	tracee_write(req->tid, address + req->word_size, &flags, sizeof(flags));
	return 0;
}

/*
 * A process that is not dumpable is closed to us too. So we only pretend to make it so, and see to
 * it that it still leaves no core file.
 */
int repair_dumpable(struct request *req)
{
	struct process *process = req->process;
	struct rlimit core;

	req->noteworthy = false;
	if ((int)request_value(req, 0) == PR_GET_DUMPABLE) {
		if (process->hidden)
			request_return(req, 0);
	} else if (request_value(req, 1) == 1) {
		process->hidden = false;
	} else if (request_value(req, 1) == 0 && request_is_pending(req)) {
		if (prlimit(process->pid, RLIMIT_CORE, NULL, &core) == 0)
			prlimit(process->pid, RLIMIT_CORE, &(struct rlimit){ 0, core.rlim_max },
				NULL);
		process->hidden = true;
		req->noteworthy = true;
		req->event.detail = "asked not to be dumpable";
		request_return(req, 0);
	}
	return 0;
}
