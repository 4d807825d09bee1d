/* The one table of system calls. The filter and the decoder read the same rows. */
#pragma once

#include <sched.h>

#include "agenttrace/common/util.h"

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

#define NEW_NAMESPACES                                                                             \
	(CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | \
	 CLONE_NEWCGROUP)

/* What a call does, whichever variant was used. */
enum action {
	ACT_UNKNOWN, /* it has no row, or its arguments are in memory that cannot be read */
	ACT_OPEN,
	ACT_CHDIR,
	ACT_EXEC,
	ACT_MKDIR,
	ACT_MKNOD,
	ACT_SYMLINK,
	ACT_UNLINK,
	ACT_RENAME,
	ACT_LINK,
	ACT_TRUNCATE,
	ACT_CHMOD,
	ACT_CHOWN,
	ACT_UTIME,
	ACT_SETXATTR,
	ACT_REMOVEXATTR,
	ACT_GETXATTR,
	ACT_WATCH,
	ACT_TERMINAL_PEER, /* opening a pseudoterminal through its master */
	ACT_IPC_GET,	   /* System V IPC */
	ACT_IPC_USE,
	ACT_IPC_OTHER, /* 32-bit x86's ipc, unless it stands for one of those */
	ACT_SOCKET,
	ACT_SOCKET_OPTION,
	ACT_CONNECT,
	ACT_BIND,
	ACT_LISTEN,
	ACT_SEND,
	ACT_RECEIVE,
	ACT_PEER_NAME,
	ACT_MOUNT,
	ACT_NAMESPACE,
	ACT_INSPECT, /* reaching into another process */
	ACT_SIGNAL,
	ACT_RESTART_REPAIR,  /* a SIGCHLD handler, which gets SA_RESTART */
	ACT_DUMPABLE_REPAIR, /* asking not to be dumpable, which is only pretended */
	ACT_FIRST_CALL,	     /* trapped only because every program starts with it */
	ACT_EXIT,	     /* with a failure */

	/* These are no system calls, but are handled like them. */
	ACT_STARTED, /* an exec has started a program */
	ACT_CLOSED,  /* the stand-in for a guarded file has been closed */
	ACT_DNS_QUESTION,
	ACT_REQUEST, /* the relay has read something in a connection */
	ACT_COUNT,
};

/* How a call's arguments differ from those of its action's other calls. */
enum form {
	FORM_PLAIN,
	FORM_IN_MEMORY, /* openat2, clone3 and F_SETOWN_EX: behind a pointer */
	FORM_UTIMBUF,
	FORM_TIMEVAL,
	FORM_TIMESPEC64, /* 64-bit fields even in a 32-bit program */
	FORM_SHORT_IDS,	 /* 16-bit user ids in a 32-bit program */
	FORM_SPLIT,	 /* a 64-bit length in two registers */
	FORM_MESSAGE,
	FORM_MESSAGES,
	FORM_PAIR,
	FORM_PIDFD,
	FORM_GROUP,   /* a pid of 0 or less stands for a process group */
	FORM_OWNER,   /* names who is to get a descriptor's signals */
	FORM_MANY,    /* reaches every process of a group or a user */
	FORM_SEGMENT, /* these three are the kinds of System V IPC object */
	FORM_QUEUE,
	FORM_SEMAPHORES,
};

/* Argument positions count from 1 here, so that 0 can mean that there is none. */
#define ARG(n) ((n) + 1)

struct condition {
	enum {
		WHEN_ALWAYS,
		WHEN_NONZERO, /* all 64 bits; the others look at the low 32 */
		WHEN_EQUAL,
		WHEN_ANY_BIT,
	} test;
	uint8_t arg;
	uint32_t value;
	uint32_t ignored; /* bits that WHEN_EQUAL does not look at */
};

struct syscall_spec {
	const char *name;
	enum action action;
	enum form form;
	uint8_t fd; /* the directory that path starts from, or without a path the file itself */
	uint8_t path;
	uint8_t fd2;
	uint8_t path2;
	uint8_t flags;
	uint8_t value;	  /* the first of the action's own arguments: a mode, a pid, an address */
	unsigned implied; /* flags that this variant stands for */
	struct condition when;
	uint8_t socketcall;  /* its number within 32-bit x86's socketcall */
	uint8_t ipc;	     /* and within its ipc */
	bool confining;	     /* trapped only when a profile is in force */
	int refuse;	     /* the filter itself fails the call with this errno */
	int refuse_confined; /* the same, but only when a profile is enforced */
	int number;	     /* for a call that libseccomp 2.5 may not know by name */
};

enum {
	/* mseal, of Linux 6.10. We have not audited later calls, so they fail with ENOSYS. */
	SYSCALL_HIGHEST = 462,
};

/* Ends with a NULL name. */
extern const struct syscall_spec syscall_table[];

/* The row for a trapped call, or NULL. */
const struct syscall_spec *syscall_find(uint32_t arch, int number, const uint64_t args[6]);
bool syscall_is_socketcall(uint32_t arch, int number);
const struct syscall_spec *syscall_find_socketcall(unsigned call, unsigned *ret_arg_count);
const struct syscall_spec *syscall_find_ipc(unsigned call);
