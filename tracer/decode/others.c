/* Decoding the calls about mounts, namespaces and other processes. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "tracer/decode/decode.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/mount_ns.h"
#include "tracer/tracee/proc.h"

static void note_sandbox(struct request *req)
{
	req->event.flags |= EVENT_SANDBOX;
	if (!req->session->enforcing)
		mount_ns_may_differ(req->session->mount_ns);
}

int decode_mount(struct request *req)
{
	char *source = NULL;

	note_sandbox(req);
	if (req->spec->value && request_value(req, 0))
		tracee_read_string(req->tid, request_value(req, 0), PATH_MAX, &source);
	req->event.detail = request_keep(req, source);
	return req->spec->path ? decode_path(req, WALK_FOLLOW | WALK_EMPTY) : 0;
}

static char *namespace_names(uint64_t flags)
{
	static const struct {
		unsigned flag;
		const char *name;
	} kinds[] = {
		{ CLONE_NEWUSER, "user" }, { CLONE_NEWNS, "mount" },	  { CLONE_NEWPID, "pid" },
		{ CLONE_NEWNET, "net" },   { CLONE_NEWIPC, "ipc" },	  { CLONE_NEWUTS, "uts" },
		{ CLONE_NEWTIME, "time" }, { CLONE_NEWCGROUP, "cgroup" },
	};
	GString *names = g_string_new("namespaces:");

	FOR_EACH(kind, kinds)
		if (flags & kind->flag)
			g_string_append_printf(names, " %s", kind->name);
	return g_string_free(names, FALSE);
}

int decode_namespace(struct request *req)
{
	uint64_t flags = req->flags;

	if (req->spec->form == FORM_IN_MEMORY) {
		int r = tracee_read(req->tid, request_arg(req, req->spec->flags), &flags,
				    sizeof(flags));

		/* Nearly every clone3 only starts a thread. */
		req->noteworthy = r == 0 && (flags & (NEW_NAMESPACES | CLONE_NEWTIME));
		if (!req->noteworthy)
			return 0;
	}
	note_sandbox(req);
	if (flags)
		req->event.detail = request_keep(req, namespace_names(flags));
	return 0;
}

/* 0 if @fd is no pidfd, or its process has gone. */
static pid_t pid_of_pidfd(const struct request *req, int fd)
{
	char name[32], text[512];

	snprintf(name, sizeof(name), "fdinfo/%d", fd);
	proc_read_text(req->tid, name, text, sizeof(text));

	const char *field = strstr(text, "\nPid:");

	return field ? (pid_t)MAX(strtol(field + strlen("\nPid:"), NULL, 10), 0) : 0;
}

static pid_t target_of(const struct request *req)
{
	int given = (int)request_value(req, 0);

	return req->spec->form == FORM_PIDFD ? pid_of_pidfd(req, given) : given;
}

/* Signals are recorded only if they are refused, or flagged. */
int decode_signal(struct request *req)
{
	req->target = req->spec->value ? target_of(req) : 0;
	req->noteworthy = false;
	return 0;
}

int decode_inspect(struct request *req)
{
	if (!req->spec->value) {
		req->event.detail = "by its parent";
		return 0;
	}

	req->target = target_of(req);
	req->event.detail = request_keep(req, g_strdup_printf("process %d", req->target));
	return 0;
}
