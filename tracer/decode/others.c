/* Decoding the calls about mounts, namespaces and other processes. */
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "tracer/decode/decode.h"
#include "tracer/decode/predict.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/proc.h"

#ifndef PID_FS_MAGIC
#define PID_FS_MAGIC 0x50494446
#endif

int decode_nothing(struct call *call)
{
	return 0;
}

int decode_mount(struct call *call)
{
	call->is_sandboxing = true;
	if (call->spec->value && call_value(call, 0))
		tracee_read_string(call->caller.tid, call_value(call, 0), PATH_MAX, &call->text);
	if (!call->spec->path)
		return 0;

	int r = decode_path(call, WALK_FOLLOW | (call->spec->fd ? WALK_EMPTY : 0));

	/* The kernel looks the path up before it asks for a capability. */
	if (r == 0 && !call->at.other_view)
		call->predicted = predict_open(&call->at, O_PATH | call->flags) ?: RESULT_UNKNOWN;
	return r;
}

/* It takes a namespace or a pidfd. */
static int predict_setns(const struct call *call)
{
	AUTO_CLOSE int fd = tracee_get_fd(&call->caller, (int)call_arg(call, call->spec->fd));
	struct statfs fs;

	if (fd < 0 || fstatfs(fd, &fs) < 0)
		return fd == -EBADF ? EBADF : RESULT_UNKNOWN;
	return fs.f_type == NSFS_MAGIC || fs.f_type == PID_FS_MAGIC ||
			       fs.f_type == ANON_INODE_FS_MAGIC
		       ? RESULT_UNKNOWN
		       : EINVAL;
}

int decode_namespace(struct call *call)
{
	bool is_clone3 = call->spec->form == FORM_IN_MEMORY;

	call->namespaces = is_clone3 ? 0 : call->flags;
	if (is_clone3)
		tracee_read(call->caller.tid, call_arg(call, call->spec->flags), &call->namespaces,
			    sizeof(call->namespaces));
	/* The filter cannot see clone3's flags, and nearly every one only starts a thread. */
	call->is_sandboxing =
		!call->spec->flags || (call->namespaces & (NEW_NAMESPACES | CLONE_NEWTIME));
	if (call->spec->fd)
		call->predicted = predict_setns(call);
	return 0;
}

/* 0 if @fd is no pidfd, or its process has gone. */
static pid_t pid_of_pidfd(const struct call *call, int fd)
{
	char name[32], text[512];

	snprintf(name, sizeof(name), "fdinfo/%d", fd);
	proc_read_text(call->caller.tid, name, text, sizeof(text));

	const char *field = strstr(text, "\nPid:");

	return field ? (pid_t)MAX(strtol(field + strlen("\nPid:"), NULL, 10), 0) : 0;
}

int decode_target(struct call *call)
{
	int given = (int)call_value(call, 0);

	call->target = call->spec->form == FORM_PIDFD ? pid_of_pidfd(call, given) : given;
	return 0;
}
