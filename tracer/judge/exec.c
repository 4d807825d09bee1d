/* Judging execs. They cannot be brokered, so what really started is judged again. */
#include <fcntl.h>
#include <signal.h>

#include "tracer/judge/denied_copies.h"
#include "tracer/judge/judge.h"
#include "tracer/judge/landlock.h"
#include "tracer/tracee/image.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/programs.h"
#include "tracer/tracee/tasks.h"

static bool may_run(struct request *req, const struct resolved_path *place)
{
	const struct policy *policy = req->session->policy;
	struct denied_copies *denied_copies = req->session->enforcer->denied_copies;
	struct decision decision = policy_path(policy, RULE_EXEC, place->path);

	if (!denied_copies_is_empty(denied_copies) && (decision.allowed || !decision.rule)) {
		AUTO_CLOSE int fd = exec_open_to_inspect(req, place);
		const char *original = denied_copies_find(denied_copies, fd);

		if (original)
			decision = policy_path(policy, RULE_EXEC, original);
	}
	if (place->anonymous && (decision.allowed || !decision.rule))
		return refuse(req, EACCES,
			      "a program in memory has no path that a rule could allow");
	return obey_path(req, scratch_confirm(req, place, decision), RULE_EXEC, place->path);
}

static bool may_start(struct request *req, const struct resolved_path *place)
{
	const struct landlock *landlock = req->session->enforcer->landlock;

	if (!resolved_path_exists(place))
		return refuse(req, EACCES, "its path could not be resolved");
	if (!may_run(req, place))
		return false;
	if (faccessat(place->dir, place->name, R_OK, AT_EACCESS | AT_EMPTY_PATH) < 0)
		return refuse(req, EACCES, "a program that you may not read cannot be watched");
	if (landlock && !landlock_holds(landlock, RULE_EXEC, place))
		return refuse(req, EACCES,
			      "it was installed or allowed after this session began, "
			      "and can be run in the next");
	return true;
}

void judge_exec(struct request *req)
{
	const struct exec_call *exec = &req->exec;
	bool allowed = may_start(req, &req->at);

	for (size_t i = 0; allowed && i < exec->interpreter_count; i++)
		allowed = may_start(req, &exec->interpreters[i]);
	if (allowed && exec->loaded && resolved_path_exists(exec->loaded))
		may_run(req, exec->loaded);
}

static struct image inspect(const struct request *req, const struct resolved_path *place)
{
	AUTO_CLOSE int fd = exec_open_to_inspect(req, place);
	struct image image = image_inspect(fd);

	g_clear_pointer(&image.interpreter, g_free);
	return image;
}

/* Whatever its arguments seemed to say, the first ELF file that a loader opens is its program. */
void judge_loading(struct request *req)
{
	req->must_broker = true;
	req->ends_loading = !req->event.result && inspect(req, &req->at).kind == IMAGE_ELF &&
			    may_run(req, &req->at);
}

static bool is_allowed_program(struct request *req, struct resolved_path *ret_exe)
{
	struct caller caller = request_caller(req);
	int fd = proc_open(req->tid, "exe", O_PATH);

	if (fd < 0 || walk_descriptor(&caller, fd, ret_exe) < 0)
		return refuse(req, EACCES, "agenttrace could not see which program started");
	return may_run(req, ret_exe);
}

bool judge_running_program(struct request *req)
{
	struct process *process = req->process;
	struct event call = req->event;
	AUTO_RESOLVED_PATH struct resolved_path exe = RESOLVED_PATH_INIT;

	if (process->program->approved)
		return true;
	req->event =
		(struct event){ .process = call.process, .program = call.program, .op = OP_EXEC };
	if (is_allowed_program(req, &exe)) {
		process->program->approved = true;
		process->loading = inspect(req, &exe).is_loader;
		req->event = call;
		return true;
	}
	if (request_is_pending(req)) {
		kill(req->pid, SIGKILL);
		req->event.path = exe.path;
		req->event.detail = "started in place of the program that was judged, and killed";
		queue_event(req->session->queue, &req->event);
	}
	req->event = call;
	req->noteworthy = false;
	return false;
}
