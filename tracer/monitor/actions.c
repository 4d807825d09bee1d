#include "tracer/monitor/actions.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#include "tracer/broker/broker.h"
#include "tracer/judge/denied_copies.h"
#include "tracer/judge/ipc.h"
#include "tracer/judge/judge.h"
#include "tracer/judge/landlock.h"
#include "tracer/tracee/tasks.h"
#include "tracer/tracee/terminals.h"

/* An action without a judge is always allowed, and one without a broker is safe to continue. */
static const struct {
	void (*judge)(struct request *req);
	void (*perform)(struct request *req);
} handlers[ACT_COUNT] = {
	[ACT_OPEN] = { judge_open, broker_open },
	[ACT_EXEC] = { judge_exec },
	[ACT_MKDIR] = { judge_create, broker_create },
	[ACT_MKNOD] = { judge_create, broker_create },
	[ACT_SYMLINK] = { judge_create, broker_create },
	[ACT_UNLINK] = { judge_unlink, broker_unlink },
	[ACT_RENAME] = { judge_rename, broker_rename },
	[ACT_LINK] = { judge_link, broker_link },
	[ACT_TRUNCATE] = { judge_attribute, broker_attribute },
	[ACT_CHMOD] = { judge_attribute, broker_attribute },
	[ACT_CHOWN] = { judge_attribute, broker_attribute },
	[ACT_UTIME] = { judge_attribute, broker_attribute },
	[ACT_SETXATTR] = { judge_attribute, broker_attribute },
	[ACT_REMOVEXATTR] = { judge_attribute, broker_attribute },
	[ACT_WATCH] = { judge_peek, broker_watch },
	[ACT_GETXATTR] = { judge_peek, broker_getxattr },
	[ACT_IPC_GET] = { NULL, broker_ipc_get },
	[ACT_IPC_USE] = { judge_ipc_use },
	[ACT_SOCKET] = { judge_socket, broker_socket },
	[ACT_SOCKET_OPTION] = { judge_socket_option },
	[ACT_CONNECT] = { judge_connect, broker_connect },
	[ACT_SEND] = { judge_connect, broker_send },
	[ACT_BIND] = { judge_listen, broker_bind },
	[ACT_LISTEN] = { judge_listen, broker_listen },
	[ACT_MOUNT] = { judge_sandbox },
	[ACT_NAMESPACE] = { judge_sandbox },
	[ACT_INSPECT] = { judge_inspect },
	[ACT_SIGNAL] = { judge_signal, broker_signal },
};

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return or_errno(syscall(SYS_capset, &header, none));
}

int enforcer_new(const struct policy *policy, bool dry_run, struct enforcer **ret,
		 struct error *err)
{
	struct landlock *landlock = NULL;
	int r = dry_run ? 0 : drop_capabilities();

	if (r < 0)
		return error_errno(err, r, "cannot give up capabilities");
	r = dry_run ? 0 : landlock_build(policy, &landlock, err);
	if (r < 0)
		return r;
	*ret = g_new(struct enforcer, 1);
	**ret = (struct enforcer){
		.landlock = landlock,
		.denied_copies = denied_copies_new(policy),
		.terminals = terminals_new(),
		.ipc_objects = g_hash_table_new(NULL, NULL),
		.orphans = { string_table_new(NULL), string_table_new(NULL) },
	};
	return 0;
}

void enforce_decide(struct request *req)
{
	if (req->session->enforcing && req->fresh && !judge_running_program(req))
		return;
	if (req->answer != ANSWER_CONTINUE)
		return;
	if (!req->spec) {
		if (req->session->enforcing)
			request_return(req, req->indirect ? -EFAULT : -ENOSYS);
	} else if (req->event.flags & EVENT_GAP) {
		refuse(req, EACCES, "agenttrace could not see what the call was for");
	} else if (req->at.outsider || req->to.outsider) {
		refuse(req, EACCES, "it leads through a process outside the session");
	} else if (handlers[req->spec->action].judge) {
		handlers[req->spec->action].judge(req);
	}
}

void enforce_perform(struct request *req)
{
	AUTO_CLOSE int announcement = scratch_prepare(req);

	if (handlers[req->spec->action].perform)
		handlers[req->spec->action].perform(req);
	scratch_note_result(req);
	if (req->ends_loading && req->answer == ANSWER_FD)
		req->process->loading = false;
}
