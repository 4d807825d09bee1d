/* What /proc says about a process or a thread. */
#pragma once

#include <sys/stat.h>

#include "agenttrace/common/error.h"

struct proc_status {
	char state;
	pid_t tgid;
	pid_t parent;
	pid_t group;
	int threads;
	int filters;
	mode_t umask;
	uint64_t pending; /* signals, one bit each */
	uint64_t shared_pending;
	uint64_t blocked;
};

/* Fails unless /proc shows our own pid namespace. The other functions need this to have passed. */
int proc_check(struct error *err);
/* A descriptor of /proc itself. */
int proc_root(void);
/* The pid_t of every process. */
GArray *proc_list(void);

/* geteuid(), without a system call each time. */
uid_t own_uid(void);

/* These return -errno on failure. */
int proc_open(pid_t pid, const char *name, int flags);
int proc_stat(pid_t pid, const char *name, struct stat *ret);
ssize_t proc_read(pid_t pid, const char *name, void *buffer, size_t size);
/* @text is a string afterwards, and empty on failure. */
int proc_read_text(pid_t pid, const char *name, char *text, size_t size);
int proc_status(pid_t pid, struct proc_status *ret);

/* Whether it has a descriptor by which it can write to the file @st. */
bool proc_is_writing(pid_t pid, const struct stat *st);

enum call_state {
	CALL_IS_OVER,
	CALL_GOES_ON,
	CALL_MAY_GO_ON, /* the thread is running, and then the kernel does not tell */
};

/* Whether thread @tid is still in the system call that has these first two arguments. */
enum call_state proc_call_state(pid_t tid, const uint64_t args[2]);

/* @link is as "ns/net". */
bool proc_shares_namespace(pid_t pid, const char *link);

/* Whether @pid is below us. As we adopt orphans, that is to say that it is in the session. */
bool proc_is_descendant(pid_t pid);
bool proc_descends_from(pid_t pid, pid_t ancestor);
/*
 * Call this before taking a seccomp filter. The next two need it, as they know a traced process by
 * its having more filters than we had then.
 */
void proc_note_outer_filters(void);
/*
 * Signals the traced processes but @spared, or those in @group unless it is 0. Returns their
 * number.
 */
int proc_signal_descendants(pid_t group, pid_t spared, int signal);
/* Kills the traced processes but @spared, and what they start meanwhile. */
void proc_end_descendants(pid_t spared);
