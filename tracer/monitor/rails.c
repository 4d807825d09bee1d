#include "tracer/monitor/rails.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "tracer/broker/copies.h"

static bool may_be_a_way_out(const struct net_call *net)
{
	if (net->to.kind != ENDPOINT_IP)
		return net->to.kind == ENDPOINT_PATH || net->to.kind == ENDPOINT_ABSTRACT;
	return net->is_live_page || ip_is_cloud_metadata(&net->to.ip) ||
	       (ip_is_loopback(&net->to.ip) && net->to.port == SSH_PORT);
}

/* An agent's own sandbox mounts over the very names that we guard, and needs them to be there. */
static bool is_on_a_mount_point(const struct call *call)
{
	const struct program *program = call->caller.program;

	if (call->op == OP_CREATE)
		return program && program->purpose.builds_sandbox;
	return call->op == OP_DELETE && resolved_path_exists(&call->at) &&
	       (S_ISDIR(call->at.st.st_mode) ||
		(S_ISREG(call->at.st.st_mode) && !call->at.st.st_size));
}

static bool is_judged(const struct call *call)
{
	if (call->gap || call->at.foreign || call->to.foreign || is_on_a_mount_point(call))
		return false;
	if (call->action == ACT_REQUEST && call->request.message->kind >= REQUEST_FAILED)
		return true;
	if (call->op == OP_CONNECT)
		return call->net.has_address && !call->net.is_foreign &&
		       may_be_a_way_out(&call->net);
	return call->op < OP_EXEC && call->at.dir >= 0 &&
	       ((call->op != OP_RENAME && call->op != OP_LINK) || call->to.dir >= 0);
}

/* One of the user's hidden files, that no pack or line of the profile is about. */
static bool reads_unknown_settings(const struct session *session, const struct call *call,
				   const struct verdict *verdict)
{
	const struct dirs *dirs = &session->setup->dirs;
	const struct resolved_path *at = &call->at;
	const char *below = path_after(at->path, dirs->home);

	return call->action == ACT_OPEN && call->op == OP_READ && !(call->flags & O_PATH) &&
	       verdict->outcome == OUTCOME_ALLOW && !verdict->masked && verdict->rule &&
	       !verdict->rule->pack && !verdict->rule->line && below &&
	       g_str_has_prefix(below, "/.") && !path_is_within(at->path, dirs->project) &&
	       resolved_path_exists(at) && S_ISREG(at->st.st_mode) &&
	       time_of(&at->st.st_mtim) < session->began &&
	       !session_is_sensitive(session, SENSITIVE_UNCHECKED, below);
}

struct verdict rails_judge(const struct session *session, const struct call *call,
			   judge_function *function)
{
	if (!is_judged(call))
		return (struct verdict){ OUTCOME_ALLOW };

	struct verdict verdict = judge_call(&session->judge, call, function);

	if (reads_unknown_settings(session, call, &verdict) &&
	    copy_finds_credentials(&session->broker, &call->at))
		return (struct verdict){ OUTCOME_REFUSE, EACCES,
					 .guard = "it holds what looks like a password or a token",
					 .missing = { RULE_READ, g_strdup(call->at.path) } };
	return verdict;
}

bool rails_need_broker(const struct job *job)
{
	const struct call *call = job->call;
	const enum save_step *steps = job->verdict->steps;

	if (call->action == ACT_EXIT || call->action == ACT_CLOSED || call->is_shared)
		return true;
	if (call->action == ACT_OPEN && is_judged(call) && copy_is_wanted(job))
		return true;
	if (call->action == ACT_RENAME && is_judged(call) &&
	    copy_is_swapped(job->broker, call->to.path, &call->at.st))
		return true;
	return op_changes_files(call->op) && (steps[0] || steps[1]);
}
