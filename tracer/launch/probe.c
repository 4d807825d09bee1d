#include "tracer/launch/probe.h"

#include <sys/syscall.h>

#include "tracer/tracee/memory.h"

int probe_access(pid_t pid, int fd, struct error *warning, struct error *err)
{
	static const char cure[] = "agenttrace needs kernel.yama.ptrace_scope at 0 or 1; "
				   "in a container, add --cap-add SYS_PTRACE";
	char byte;
	/* The child is a copy of us, so our addresses are good there. */
	int r = tracee_read(pid, (uintptr_t)cure, &byte, 1);

	if (r < 0) {
		error_errno(err, r, "cannot read the command's memory (process_vm_readv)");
		return error_hint(err, r, "%s", cure);
	}

	AUTO_CLOSE int pidfd = or_errno(syscall(SYS_pidfd_open, pid, 0));

	if (pidfd < 0)
		return error_errno(err, pidfd, "cannot follow the command (pidfd_open)");

	AUTO_CLOSE int copy = or_errno(syscall(SYS_pidfd_getfd, pidfd, fd, 0));

	if (copy < 0) {
		error_errno(
			warning, copy,
			"cannot reach the command's sockets, which host names and network rules need (pidfd_getfd)");
		error_hint(warning, copy, "%s", cure);
	}
	return 0;
}
