#include "tracer/transport/syscalls.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/ioprio.h>
#include <linux/msdos_fs.h>
#include <linux/net.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#ifndef F_SETDELEG
#define F_SETDELEG 1040
#endif

/* clang-format off */
#define AT(fd_, path_)		.fd = ARG(fd_), .path = ARG(path_)
#define TO(fd_, path_)		.fd2 = ARG(fd_), .path2 = ARG(path_)
#define PATH(n)			.path = ARG(n)
#define FD(n)			.fd = ARG(n)
#define FLAGS(n)		.flags = ARG(n)
#define VALUE(n)		.value = ARG(n)
#define NOFOLLOW		.implied = AT_SYMLINK_NOFOLLOW
#define CONFINING		.confining = true
#define FORBIDDEN(errno_)	.confining = true, .refuse = errno_
#define IF_SET(n)		.when = { WHEN_NONZERO, ARG(n) }
#define IF_EQUAL(n, value)	.when = { WHEN_EQUAL, ARG(n), value }
#define IF_BUT_NOT(n, bit, no)	.when = { WHEN_EQUAL, ARG(n), bit, ~(uint32_t)((bit) | (no)) }
#define IF_ANY_BIT(n, bits)	.when = { WHEN_ANY_BIT, ARG(n), bits }

/* Trapped rows of one name stand together. A call that an architecture lacks is skipped there. */
const struct syscall_spec syscall_table[] = {
	{ "openat",		ACT_OPEN, AT(0, 1), FLAGS(2), VALUE(3) },
	{ "open",		ACT_OPEN, PATH(0), FLAGS(1), VALUE(2) },
	{ "creat",		ACT_OPEN, PATH(0), VALUE(1), .implied = O_CREAT | O_WRONLY | O_TRUNC },
	{ "openat2",		ACT_OPEN, FORM_IN_MEMORY, AT(0, 1), VALUE(2) },
	{ "chdir",		ACT_CHDIR, PATH(0) },
	{ "execve",		ACT_EXEC, PATH(0), VALUE(1) },
	{ "execveat",		ACT_EXEC, AT(0, 1), VALUE(2), FLAGS(4) },

	{ "mkdir",		ACT_MKDIR, PATH(0), VALUE(1) },
	{ "mkdirat",		ACT_MKDIR, AT(0, 1), VALUE(2) },
	{ "mknod",		ACT_MKNOD, PATH(0), VALUE(1) },
	{ "mknodat",		ACT_MKNOD, AT(0, 1), VALUE(2) },
	{ "symlink",		ACT_SYMLINK, VALUE(0), PATH(1) },
	{ "symlinkat",		ACT_SYMLINK, VALUE(0), AT(1, 2) },
	{ "unlink",		ACT_UNLINK, PATH(0) },
	{ "rmdir",		ACT_UNLINK, PATH(0), .implied = AT_REMOVEDIR },
	{ "unlinkat",		ACT_UNLINK, AT(0, 1), FLAGS(2) },
	{ "rename",		ACT_RENAME, PATH(0), .path2 = ARG(1) },
	{ "renameat",		ACT_RENAME, AT(0, 1), TO(2, 3) },
	{ "renameat2",		ACT_RENAME, AT(0, 1), TO(2, 3), FLAGS(4) },
	{ "link",		ACT_LINK, PATH(0), .path2 = ARG(1) },
	{ "linkat",		ACT_LINK, AT(0, 1), TO(2, 3), FLAGS(4) },

	{ "truncate",		ACT_TRUNCATE, PATH(0), VALUE(1) },
	{ "truncate64",		ACT_TRUNCATE, FORM_SPLIT, PATH(0), VALUE(1) },
	{ "ftruncate",		ACT_TRUNCATE, FD(0), VALUE(1) },
	{ "ftruncate64",	ACT_TRUNCATE, FORM_SPLIT, FD(0), VALUE(1) },
	{ "chmod",		ACT_CHMOD, PATH(0), VALUE(1) },
	{ "fchmod",		ACT_CHMOD, FD(0), VALUE(1) },
	{ "fchmodat",		ACT_CHMOD, AT(0, 1), VALUE(2) },
	{ "fchmodat2",		ACT_CHMOD, AT(0, 1), VALUE(2), FLAGS(3), .number = 452 },
	{ "chown",		ACT_CHOWN, FORM_SHORT_IDS, PATH(0), VALUE(1) },
	{ "lchown",		ACT_CHOWN, FORM_SHORT_IDS, PATH(0), VALUE(1), NOFOLLOW },
	{ "fchown",		ACT_CHOWN, FORM_SHORT_IDS, FD(0), VALUE(1) },
	{ "chown32",		ACT_CHOWN, PATH(0), VALUE(1) },
	{ "lchown32",		ACT_CHOWN, PATH(0), VALUE(1), NOFOLLOW },
	{ "fchown32",		ACT_CHOWN, FD(0), VALUE(1) },
	{ "fchownat",		ACT_CHOWN, AT(0, 1), VALUE(2), FLAGS(4) },
	{ "utime",		ACT_UTIME, FORM_UTIMBUF, PATH(0), VALUE(1) },
	{ "utimes",		ACT_UTIME, FORM_TIMEVAL, PATH(0), VALUE(1) },
	{ "futimesat",		ACT_UTIME, FORM_TIMEVAL, AT(0, 1), VALUE(2) },
	{ "utimensat",		ACT_UTIME, AT(0, 1), VALUE(2), FLAGS(3) },
	{ "utimensat_time64",	ACT_UTIME, FORM_TIMESPEC64, AT(0, 1), VALUE(2), FLAGS(3) },
	{ "setxattr",		ACT_SETXATTR, PATH(0), VALUE(1) },
	{ "lsetxattr",		ACT_SETXATTR, PATH(0), VALUE(1), NOFOLLOW },
	{ "fsetxattr",		ACT_SETXATTR, FD(0), VALUE(1) },
	{ "removexattr",	ACT_REMOVEXATTR, PATH(0), VALUE(1) },
	{ "lremovexattr",	ACT_REMOVEXATTR, PATH(0), VALUE(1), NOFOLLOW },
	{ "fremovexattr",	ACT_REMOVEXATTR, FD(0), VALUE(1) },

	{ "getxattr",		ACT_GETXATTR, PATH(0), VALUE(1), CONFINING },
	{ "lgetxattr",		ACT_GETXATTR, PATH(0), VALUE(1), NOFOLLOW, CONFINING },
	{ "inotify_add_watch",	ACT_WATCH, PATH(1), FLAGS(2), VALUE(0) },

	{ "shmget",		ACT_IPC_GET, FORM_SEGMENT, FLAGS(2), CONFINING, .ipc = 23 },
	{ "shmat",		ACT_IPC_USE, FORM_SEGMENT, CONFINING, .ipc = 21 },
	{ "shmctl",		ACT_IPC_USE, FORM_SEGMENT, FLAGS(1), CONFINING, .ipc = 24 },
	{ "msgget",		ACT_IPC_GET, FORM_QUEUE, FLAGS(1), CONFINING, .ipc = 13 },
	{ "msgsnd",		ACT_IPC_USE, FORM_QUEUE, CONFINING, .ipc = 11 },
	{ "msgrcv",		ACT_IPC_USE, FORM_QUEUE, CONFINING, .ipc = 12 },
	{ "msgctl",		ACT_IPC_USE, FORM_QUEUE, FLAGS(1), CONFINING, .ipc = 14 },
	{ "semget",		ACT_IPC_GET, FORM_SEMAPHORES, FLAGS(2), CONFINING, .ipc = 2 },
	{ "semop",		ACT_IPC_USE, FORM_SEMAPHORES, CONFINING, .ipc = 1 },
	{ "semtimedop",		ACT_IPC_USE, FORM_SEMAPHORES, CONFINING, .ipc = 4 },
	{ "semtimedop_time64",	ACT_IPC_USE, FORM_SEMAPHORES, CONFINING },
	{ "semctl",		ACT_IPC_USE, FORM_SEMAPHORES, FLAGS(2), CONFINING, .ipc = 3 },
	{ "ipc",		ACT_IPC_OTHER, CONFINING },

	{ "connect",		ACT_CONNECT, FD(0), VALUE(1), .socketcall = SYS_CONNECT },
	{ "bind",		ACT_BIND, FD(0), VALUE(1), .socketcall = SYS_BIND },
	{ "listen",		ACT_LISTEN, FD(0), VALUE(1), .socketcall = SYS_LISTEN },
	{ "sendto",		ACT_SEND, FD(0), FLAGS(3), IF_SET(4), .socketcall = SYS_SENDTO },
	{ "sendmsg",		ACT_SEND, FORM_MESSAGE, FD(0), FLAGS(2), .socketcall = SYS_SENDMSG },
	{ "sendmmsg",		ACT_SEND, FORM_MESSAGES, FD(0), FLAGS(3), .socketcall = SYS_SENDMMSG },
	{ "getpeername",	ACT_PEER_NAME, FD(0), VALUE(1), .socketcall = SYS_GETPEERNAME },
	{ "recvfrom",		ACT_RECEIVE, FD(0), FLAGS(3), IF_SET(4), .socketcall = SYS_RECVFROM },
	{ "recvmsg",		ACT_RECEIVE, FORM_MESSAGE, FD(0), FLAGS(2), .socketcall = SYS_RECVMSG },

	{ "mount",		ACT_MOUNT, PATH(1), VALUE(0) },
	{ "umount",		ACT_MOUNT, PATH(0) },
	{ "umount2",		ACT_MOUNT, PATH(0) },
	{ "pivot_root",		ACT_MOUNT, PATH(0), .implied = O_DIRECTORY },
	{ "chroot",		ACT_MOUNT, PATH(0), .implied = O_DIRECTORY },
	{ "open_tree",		ACT_MOUNT, AT(0, 1) },
	{ "move_mount",		ACT_MOUNT, AT(2, 3) },
	{ "mount_setattr",	ACT_MOUNT, AT(0, 1) },
	{ "fspick",		ACT_MOUNT, AT(0, 1) },
	{ "fsopen",		ACT_MOUNT, VALUE(0) },
	{ "fsmount",		ACT_MOUNT },
	{ "setns",		ACT_NAMESPACE, FD(0) },
	{ "unshare",		ACT_NAMESPACE, FLAGS(0), IF_ANY_BIT(0, NEW_NAMESPACES | CLONE_NEWTIME) },
	{ "clone",		ACT_NAMESPACE, FLAGS(0), IF_ANY_BIT(0, NEW_NAMESPACES) },
	{ "clone",		ACT_NAMESPACE, FLAGS(0), IF_BUT_NOT(0, CLONE_FILES, CLONE_THREAD), CONFINING },
	{ "clone3",		ACT_NAMESPACE, FORM_IN_MEMORY, FLAGS(0), .refuse_confined = ENOSYS },

	{ "ptrace",		ACT_INSPECT, VALUE(1), IF_EQUAL(0, PTRACE_ATTACH) },
	{ "ptrace",		ACT_INSPECT, VALUE(1), IF_EQUAL(0, PTRACE_SEIZE) },
	{ "ptrace",		ACT_INSPECT, IF_EQUAL(0, PTRACE_TRACEME) },
	{ "process_vm_readv",	ACT_INSPECT, VALUE(0) },
	{ "process_vm_writev",	ACT_INSPECT, VALUE(0) },
	{ "pidfd_getfd",	ACT_INSPECT, FORM_PIDFD, VALUE(0) },

	{ "socket",		ACT_SOCKET, CONFINING, .socketcall = SYS_SOCKET },
	{ "socketpair",		ACT_SOCKET, FORM_PAIR, CONFINING, .socketcall = SYS_SOCKETPAIR },
	{ "setsockopt",		ACT_SOCKET_OPTION, FD(0), IF_EQUAL(1, IPPROTO_IP), CONFINING, .socketcall = SYS_SETSOCKOPT },
	{ "setsockopt",		ACT_SOCKET_OPTION, IF_EQUAL(1, IPPROTO_IPV6), CONFINING },
	{ "kill",		ACT_SIGNAL, FORM_GROUP, VALUE(0), FLAGS(1) },
	{ "tkill",		ACT_SIGNAL, VALUE(0), FLAGS(1), CONFINING },
	{ "tgkill",		ACT_SIGNAL, VALUE(0), FLAGS(2), CONFINING },
	{ "rt_sigqueueinfo",	ACT_SIGNAL, VALUE(0), FLAGS(1), CONFINING },
	{ "rt_tgsigqueueinfo",	ACT_SIGNAL, VALUE(0), FLAGS(2), CONFINING },
	{ "pidfd_send_signal",	ACT_SIGNAL, FORM_PIDFD, VALUE(0), FLAGS(1) },
	/* A limit on its processor time kills a process as surely. */
	{ "prlimit64",		ACT_SIGNAL, VALUE(0), IF_SET(0), CONFINING },
	{ "setpriority",	ACT_SIGNAL, VALUE(1), IF_EQUAL(0, PRIO_PROCESS), CONFINING },
	{ "setpriority",	ACT_SIGNAL, FORM_MANY, CONFINING },
	{ "ioprio_set",		ACT_SIGNAL, VALUE(1), IF_EQUAL(0, IOPRIO_WHO_PROCESS), CONFINING },
	{ "ioprio_set",		ACT_SIGNAL, FORM_MANY, CONFINING },
	{ "sched_setparam",	ACT_SIGNAL, VALUE(0), IF_SET(0), CONFINING },
	{ "sched_setaffinity",	ACT_SIGNAL, VALUE(0), IF_SET(0), CONFINING },
	{ "sched_setscheduler",	ACT_SIGNAL, VALUE(0), IF_SET(0), CONFINING },
	{ "sched_setattr",	ACT_SIGNAL, VALUE(0), IF_SET(0), CONFINING },
	{ "fcntl",		ACT_SIGNAL, FORM_OWNER, VALUE(2), IF_EQUAL(1, F_SETOWN), CONFINING },
	{ "fcntl",		ACT_SIGNAL, FORM_IN_MEMORY, IF_EQUAL(1, F_SETOWN_EX), CONFINING },
	{ "fcntl64",		ACT_SIGNAL, FORM_OWNER, VALUE(2), IF_EQUAL(1, F_SETOWN), CONFINING },
	{ "fcntl64",		ACT_SIGNAL, FORM_IN_MEMORY, IF_EQUAL(1, F_SETOWN_EX), CONFINING },
	{ "ioctl",		ACT_SIGNAL, FORM_IN_MEMORY, IF_EQUAL(1, FIOSETOWN), CONFINING },
	{ "ioctl",		ACT_SIGNAL, FORM_IN_MEMORY, IF_EQUAL(1, SIOCSPGRP), CONFINING },
	{ "ioctl",		ACT_TERMINAL_PEER, FD(0), FLAGS(2), IF_EQUAL(1, TIOCGPTPEER), CONFINING },

	/* These type into the terminal, or change a file through a descriptor that only reads. */
	{ "ioctl",		IF_EQUAL(1, TIOCSTI), FORBIDDEN(EPERM) },
	{ "ioctl",		IF_EQUAL(1, TIOCLINUX), FORBIDDEN(EPERM) },
	{ "ioctl",		IF_EQUAL(1, FS_IOC_SETFLAGS), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, FS_IOC32_SETFLAGS), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, FS_IOC_FSSETXATTR), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, FS_IOC_ENABLE_VERITY), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, FS_IOC_SET_ENCRYPTION_POLICY), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, FAT_IOCTL_SET_ATTRIBUTES), FORBIDDEN(EOPNOTSUPP) },
	/* Through any file on the filesystem, it would lock the user's encrypted directories. */
	{ "ioctl",		IF_EQUAL(1, FS_IOC_REMOVE_ENCRYPTION_KEY), FORBIDDEN(EOPNOTSUPP) },
	/* Btrfs makes, copies and deletes whole trees that way, unseen by Landlock. */
	{ "ioctl",		IF_EQUAL(1, BTRFS_IOC_SNAP_CREATE), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, BTRFS_IOC_SNAP_CREATE_V2), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, BTRFS_IOC_SUBVOL_CREATE), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, BTRFS_IOC_SUBVOL_CREATE_V2), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, BTRFS_IOC_SNAP_DESTROY), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, BTRFS_IOC_SNAP_DESTROY_V2), FORBIDDEN(EOPNOTSUPP) },
	{ "ioctl",		IF_EQUAL(1, BTRFS_IOC_SUBVOL_SETFLAGS), FORBIDDEN(EOPNOTSUPP) },
	/* Like inotify, it would tell the names in any directory. */
	{ "fanotify_init",	FORBIDDEN(EPERM) },
	/* A lease or a delegation on a file that it may only read would hold up that file's users outside. */
	{ "fcntl",		IF_EQUAL(1, F_SETLEASE), FORBIDDEN(EINVAL) },
	{ "fcntl64",		IF_EQUAL(1, F_SETLEASE), FORBIDDEN(EINVAL) },
	{ "fcntl",		IF_EQUAL(1, F_SETDELEG), FORBIDDEN(EINVAL) },
	{ "fcntl64",		IF_EQUAL(1, F_SETDELEG), FORBIDDEN(EINVAL) },
	/* The user's keyrings hold secrets that no path leads to. */
	{ "keyctl",		FORBIDDEN(ENOSYS) },
	{ "add_key",		FORBIDDEN(ENOSYS) },
	{ "request_key",	FORBIDDEN(ENOSYS) },
	/* Nor does one lead to other programs' POSIX message queues. */
	{ "mq_open",		FORBIDDEN(ENOSYS) },
	{ "mq_unlink",		FORBIDDEN(ENOSYS) },
	/* The broker would pass over the command's own ruleset, so it must not rely on one. */
	{ "landlock_create_ruleset", FORBIDDEN(EOPNOTSUPP) },
	/* It opens and maps a file by its path, which no judge would see. */
	{ "uselib",		FORBIDDEN(ENOSYS) },
	/*
	 * Whether the next ones need a capability depends on a sysctl. Without one, syslog reads
	 * the kernel's log, bpf opens pinned objects by a path that Landlock does not check, an
	 * event for a whole processor or cgroup samples the stacks of outside processes, and
	 * userfaultfd can make the monitor's read of an argument wait for ever.
	 */
	{ "syslog",		FORBIDDEN(EPERM) },
	{ "bpf",		FORBIDDEN(EPERM) },
	{ "perf_event_open",	IF_EQUAL(1, UINT32_MAX), FORBIDDEN(EACCES) },
	{ "perf_event_open",	IF_ANY_BIT(4, PERF_FLAG_PID_CGROUP), FORBIDDEN(EACCES) },
	{ "userfaultfd",	FORBIDDEN(EPERM) },

	{ "rt_sigaction",	ACT_RESTART_REPAIR, VALUE(1), IF_EQUAL(0, SIGCHLD) },
	{ "prctl",		ACT_DUMPABLE_REPAIR, VALUE(0), IF_EQUAL(0, PR_SET_DUMPABLE) },
	{ "prctl",		ACT_DUMPABLE_REPAIR, VALUE(0), IF_EQUAL(0, PR_GET_DUMPABLE) },
	/* With no capability it can replace the auxiliary vector, by which we notice an exec. */
	{ "prctl",		IF_EQUAL(0, PR_SET_MM), FORBIDDEN(EPERM) },
	{ "set_tid_address",	ACT_FIRST_CALL },
	{ "exit_group",		ACT_EXIT, IF_SET(0), CONFINING },

	/* These would open files unseen. Programs fall back from these errors. */
	{ "io_uring_setup",	.refuse = ENOSYS },
	{ "io_uring_enter",	.refuse = ENOSYS },
	{ "io_uring_register",	.refuse = ENOSYS },
	{ "open_by_handle_at",	.refuse = EPERM },
	/* Once we are gone the kernel would accept a second listener, which could answer for us. */
	{ "seccomp",		IF_ANY_BIT(1, SECCOMP_FILTER_FLAG_NEW_LISTENER), .refuse = EBUSY },
	{ 0 },
};
/* clang-format on */

static bool holds(const struct condition *when, const uint64_t args[6])
{
	uint64_t value = when->arg ? args[when->arg - 1] : 0;

	switch (when->test) {
	case WHEN_NONZERO:
		return value != 0;
	case WHEN_EQUAL:
		return ((uint32_t)value & ~when->ignored) == when->value;
	case WHEN_ANY_BIT:
		return value & when->value;
	default:
		return true;
	}
}

static const struct syscall_spec *first_row(uint32_t arch, int number)
{
	g_autofree char *name = seccomp_syscall_resolve_num_arch(arch, number);

	for (const struct syscall_spec *row = syscall_table; row->name; row++)
		if (row->number ? row->number == number : streq(row->name, name))
			return row;
	return NULL;
}

const struct syscall_spec *syscall_find(uint32_t arch, int number, const uint64_t args[6])
{
	static const struct syscall_spec *_Atomic known[2][SYSCALL_HIGHEST + 1];

	if (number < 0 || number > SYSCALL_HIGHEST)
		return NULL;

	const struct syscall_spec *_Atomic *first = &known[!(arch & __AUDIT_ARCH_64BIT)][number];

	if (!*first)
		*first = first_row(arch, number);
	for (const struct syscall_spec *row = *first; row; row++) {
		if (!row->refuse && holds(&row->when, args))
			return row;
		if (!streq(row[1].name, row->name))
			break;
	}
	return NULL;
}

bool syscall_is_socketcall(uint32_t arch, int number)
{
	return arch == SCMP_ARCH_X86 && number == 102;
}

const struct syscall_spec *syscall_find_socketcall(unsigned call, unsigned *ret_arg_count)
{
	for (const struct syscall_spec *row = syscall_table; call && row->name; row++) {
		if (row->socketcall != call)
			continue;
		if (call == SYS_SENDTO || call == SYS_RECVFROM)
			*ret_arg_count = 6;
		else if (call == SYS_SETSOCKOPT)
			*ret_arg_count = 5;
		else if (call == SYS_SENDMMSG || call == SYS_SOCKETPAIR)
			*ret_arg_count = 4;
		else
			*ret_arg_count = call == SYS_LISTEN ? 2 : 3;
		return row;
	}
	return NULL;
}

const struct syscall_spec *syscall_find_ipc(unsigned call)
{
	for (const struct syscall_spec *row = syscall_table; call && row->name; row++)
		if (row->ipc == call)
			return row;
	return NULL;
}
