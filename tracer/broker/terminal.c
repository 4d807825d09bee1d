/* Opening a pseudoterminal through its master, which Landlock takes for an open in /dev/pts. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "tracer/broker/broker.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/terminals.h"

/* If the descriptor becomes a master after our look, Landlock refuses the continued call. */
void broker_terminal_peer(struct job *job)
{
	const struct call *call = job->call;
	AUTO_CLOSE int master = tracee_get_fd(&call->caller, (int)call_arg(call, call->spec->fd));
	unsigned flags = (call->flags & (O_ACCMODE | O_NONBLOCK | O_CLOEXEC)) | O_NOCTTY;
	struct stat st;

	if (master >= 0 && fstat(master, &st) == 0 && terminals_is_multiplexer(&st) &&
	    !(call->flags & O_PATH) && job_may_act(job))
		job_return_fd(job, or_errno(ioctl(master, TIOCGPTPEER, flags)),
			      call->flags & O_CLOEXEC);
}
