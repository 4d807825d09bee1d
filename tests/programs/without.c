/*
 * Runs a command on which one system call fails, as in a container. usage: without CALL COMMAND...
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct call {
	const char *name;
	unsigned number;
	unsigned error;
} calls[] = {
	{ "flock", SYS_flock, EBADF }, /* as NFS does to LOCK_EX on a read-only descriptor */
	{ "pidfd_getfd", SYS_pidfd_getfd, EPERM },
	{ "process_vm_readv", SYS_process_vm_readv, EPERM },
	{ "ptrace", SYS_ptrace, EPERM },
	{ "seccomp", SYS_seccomp, ENOSYS },
	{ "landlock", SYS_landlock_create_ruleset, EOPNOTSUPP },
	{ 0 },
};

int main(int argc, char **argv)
{
	const struct call *call = calls;

	while (argc > 2 && call->name && strcmp(call->name, argv[1]) != 0)
		call++;

	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | call->error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	if (argc > 2 && call->name && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
		execvp(argv[2], argv + 2);
	return 99;
}
