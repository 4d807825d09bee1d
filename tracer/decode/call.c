#include "tracer/decode/call.h"

#include <fcntl.h>
#include <linux/audit.h>

#include "tracer/decode/decode.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/programs.h"
#include "tracer/tracee/tasks.h"
#include "tracer/transport/notify.h"

/* Each returns 0, or -errno if it is we who failed. The caller's own mistakes go in the event. */
static int (*const decoders[ACT_COUNT])(struct request *req) = {
	[ACT_OPEN] = decode_open,
	[ACT_CHDIR] = decode_chdir,
	[ACT_EXEC] = decode_exec,
	[ACT_MKDIR] = decode_create,
	[ACT_MKNOD] = decode_create,
	[ACT_SYMLINK] = decode_create,
	[ACT_UNLINK] = decode_unlink,
	[ACT_RENAME] = decode_rename,
	[ACT_LINK] = decode_link,
	[ACT_TRUNCATE] = decode_attribute,
	[ACT_CHMOD] = decode_attribute,
	[ACT_CHOWN] = decode_attribute,
	[ACT_UTIME] = decode_attribute,
	[ACT_SETXATTR] = decode_attribute,
	[ACT_REMOVEXATTR] = decode_attribute,
	[ACT_GETXATTR] = decode_getxattr,
	[ACT_WATCH] = decode_watch,
	[ACT_CONNECT] = net_decode_connect,
	[ACT_BIND] = net_decode_bind,
	[ACT_LISTEN] = net_decode_listen,
	[ACT_SEND] = net_decode_send,
	[ACT_MOUNT] = decode_mount,
	[ACT_NAMESPACE] = decode_namespace,
	[ACT_INSPECT] = decode_inspect,
	[ACT_SIGNAL] = decode_signal,
	[ACT_RESTART_REPAIR] = repair_restart,
	[ACT_DUMPABLE_REPAIR] = repair_dumpable,
};

static void unpack_socketcall(struct request *req)
{
	unsigned count;

	req->spec = syscall_find_socketcall((unsigned)req->args[0], &count);
	req->indirect = true;
	if (req->spec && tracee_read_words(req, req->args[1], req->args, count) < 0)
		req->spec = NULL;
}

/* The upper half of its first argument is a version. The call's own follow, still in registers. */
static void unpack_ipc(struct request *req)
{
	req->spec = syscall_find_ipc((uint16_t)req->args[0]) ?: req->spec;
	memmove(req->args, req->args + 1, sizeof(req->args) - sizeof(*req->args));
}

struct request *request_new(struct session *session, const struct seccomp_notif *notification)
{
	const struct seccomp_data *call = &notification->data;
	struct request *req = g_new0(struct request, 1);

	req->session = session;
	req->id = notification->id;
	req->tid = (pid_t)notification->pid;
	req->word_size = call->arch & __AUDIT_ARCH_64BIT ? sizeof(uint64_t) : sizeof(uint32_t);
	req->at = req->to = RESOLVED_PATH_INIT;
	req->net.socket = req->net.socket_file = -1;
	for (size_t i = 0; i < G_N_ELEMENTS(req->args); i++)
		req->args[i] = req->word_size == sizeof(uint32_t) ? (uint32_t)call->args[i]
								  : call->args[i];
	if (syscall_is_socketcall(call->arch, call->nr))
		unpack_socketcall(req);
	else
		req->spec = syscall_find(call->arch, call->nr, req->args);
	if (req->spec && req->spec->action == ACT_IPC_OTHER)
		unpack_ipc(req);
	return req;
}

void request_free(struct request *req)
{
	resolved_path_clear(&req->at);
	resolved_path_clear(&req->to);
	exec_call_clear(&req->exec);
	net_call_clear(&req->net);
	g_clear_pointer(&req->strings, g_ptr_array_unref);
	g_free(req);
}

struct caller request_caller(const struct request *req)
{
	return (struct caller){ req->tid, req->pid, req->session->tasks, req->session->mount_ns };
}

bool request_is_pending(const struct request *req)
{
	return notify_is_pending(req->session->listener, req->id);
}

const char *request_keep(struct request *req, char *string)
{
	if (!req->strings)
		req->strings = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(req->strings, string);
	return string;
}

static void describe_dirs(struct request *req)
{
	struct event *event = &req->event;
	const GString *links = req->at.links ?: req->to.links;

	event->path = event->path ?: req->at.path;
	event->new_path = req->to.path;
	event->links = links ? links->str : NULL;
	if (req->at.foreign || req->to.foreign)
		event->flags |= EVENT_FOREIGN;
	if (req->at.anonymous && event->op != OP_EXEC)
		event->flags |= EVENT_NEEDS_NO_RULE;
}

void request_decode(struct request *req)
{
	const struct syscall_spec *spec = req->spec;
	struct event *event = &req->event;
	int r = req->process ? 0 : errno == EMFILE ? -EMFILE : -ESRCH;

	*event = (struct event){ .op = OP_OTHER,
				 .result = RESULT_UNKNOWN,
				 .time = g_get_real_time() };
	event->name =
		req->process && req->process->program ? req->process->program->name : "the command";
	if (req->process) {
		req->pid = req->process->pid;
		event->process = req->process->id;
		event->program = req->process->program ? req->process->program->id : 0;
	}
	if (!spec)
		return;
	event->call = spec->name;
	req->flags = (unsigned)request_arg(req, spec->flags) | spec->implied;
	if (decoders[spec->action]) {
		req->noteworthy = true;
		r = r ?: decoders[spec->action](req);
	}
	describe_dirs(req);
	if (r < 0) {
		event->flags |= EVENT_GAP;
		event->result = RESULT_UNKNOWN;
		event->detail = request_keep(
			req, g_strdup_printf("could not look into the caller: %s", strerror(-r)));
	}
}

void request_return(struct request *req, int64_t value)
{
	req->answer = ANSWER_RETURN;
	req->value = value;
	req->event.result = (int)-MIN(value, 0);
	req->event.flags |= EVENT_REAL_RESULT;
}

void request_return_fd(struct request *req, int fd, bool close_on_exec)
{
	request_return(req, fd);
	if (fd >= 0)
		req->answer = ANSWER_FD;
	req->close_on_exec = close_on_exec;
}

void request_defer(struct request *req, void (*slow)(struct request *req))
{
	req->answer = ANSWER_LATER;
	req->slow = slow;
	req->event.result = RESULT_UNKNOWN;
}

/*
 * Installing and answering in one step would wake the caller while we still hold the file: it then
 * gets ETXTBSY on a program that it has just written, and its flock outlives its close.
 */
static void hand_over_fd(struct request *req)
{
	int fd = (int)req->value;
	int number = notify_add_fd(req->session->listener, req->id, fd, req->close_on_exec, false);

	close(fd);
	request_return(req, number);
}

bool request_answer(struct request *req)
{
	if (req->answer == ANSWER_CONTINUE)
		return notify_continue(req->session->listener, req->id);
	if (req->answer == ANSWER_FD)
		hand_over_fd(req);
	if (req->answer == ANSWER_RETURN)
		notify_return(req->session->listener, req->id, req->value);
	return true;
}

void request_record(struct request *req)
{
	if (req->exec.program)
		programs_record(req->session->programs, req);
	if (req->noteworthy)
		queue_event(req->session->queue, &req->event);
	exec_record_interpreters(req);
}
