#include "tracer/monitor/allowlist.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include "agenttrace/common/confine.h"

/* clang-format off */
static const struct allowed_call calls[] = {
	/* transport/: the listener, and the channels to our other processes */
	ALLOW(ioctl), ALLOW(socketpair), ALLOW(sendto), ALLOW(sendmsg), ALLOW(recvfrom),
	ALLOW(recvmsg), ALLOW(fcntl),
	/* tracee/: reaching into the caller, and resolving its paths */
	ALLOW(process_vm_readv), ALLOW(process_vm_writev), ALLOW(pidfd_open), ALLOW(pidfd_getfd),
	ALLOW(pidfd_send_signal), ALLOW(openat), ALLOW(openat2), ALLOW(statx), ALLOW(fstatfs),
	ALLOW(readlink), ALLOW(readlinkat), ALLOW(getdents64), ALLOW(access), ALLOW(faccessat),
	ALLOW(faccessat2), ALLOW(getuid), ALLOW(getgid), ALLOW(getegid),
	/* tracee/stack.c: it stops a thread and reads it, and changes nothing */
	ALLOW_IF(ptrace, 0, PTRACE_SEIZE), ALLOW_IF(ptrace, 0, PTRACE_INTERRUPT),
	ALLOW_IF(ptrace, 0, PTRACE_GETSIGINFO), ALLOW_IF(ptrace, 0, PTRACE_GETREGSET),
	ALLOW_IF(ptrace, 0, PTRACE_DETACH), ALLOW(memfd_create),
	/* broker/save.c: our own copy of saved settings */
	ALLOW(pwrite64), ALLOW(fchmod),
	/* net/ and broker/, on sockets */
	ALLOW(socket), ALLOW(connect), ALLOW(bind), ALLOW(listen), ALLOW(shutdown),
	ALLOW(getsockopt), ALLOW(setsockopt),
	ALLOW(getsockname), ALLOW(getpeername), ALLOW(readv), ALLOW(writev),
	ALLOW(landlock_create_ruleset), ALLOW(landlock_add_rule), ALLOW(landlock_restrict_self),
	/* broker/, on files */
	ALLOW(mkdir), ALLOW(mkdirat), ALLOW(mknodat), ALLOW(symlink), ALLOW(symlinkat), ALLOW(linkat),
	ALLOW(unlink), ALLOW(unlinkat), ALLOW(renameat), ALLOW(renameat2), ALLOW(truncate),
	ALLOW(ftruncate), ALLOW(chmod), ALLOW(fchmodat), ALLOW(chown), ALLOW(fchownat),
	ALLOW(utimensat), ALLOW(getxattr), ALLOW(setxattr), ALLOW(removexattr),
	ALLOW(inotify_add_watch), ALLOW(umask), ALLOW(chdir), ALLOW(fchdir),
	ALLOW_IF(unshare, 0, CLONE_FS), ALLOW(flock),
	/* judge/ and broker/, on processes and System V IPC */
	ALLOW(kill), ALLOW(tgkill), ALLOW(getpgid), ALLOW(prlimit64), ALLOW(shmget), ALLOW(shmctl),
	ALLOW(semget), ALLOW(semctl), ALLOW(msgget), ALLOW(msgctl),
	/* monitor/: its children, its threads, the watchers and the backups */
	ALLOW(waitid), ALLOW(signalfd4), ALLOW(eventfd2), ALLOW(getppid), ALLOW(sched_getattr),
	ALLOW(sched_setattr), ALLOW(accept4), ALLOW(sendfile), ALLOW(inotify_init1),
	ALLOW(inotify_rm_watch), ALLOW(llistxattr), ALLOW(lgetxattr),
};
/* clang-format on */

int allowlist_apply(struct error *err)
{
	return confine_calls(calls, G_N_ELEMENTS(calls), err);
}
