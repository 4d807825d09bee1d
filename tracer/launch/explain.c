/* `agenttrace why`: putting a made-up call to the judges that `run` uses. */
#include "agenttrace/common/glob.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/sensitive.h"
#include "agenttrace/schema/tmp_owners.h"
#include "agenttrace/tracer/tracer.h"
#include "tracer/decode/decode.h"
#include "tracer/decode/predict.h"
#include "tracer/judge/denied_copies.h"
#include "tracer/judge/judge.h"
#include "tracer/judge/own_objects.h"
#include "tracer/launch/ruleset.h"
#include "tracer/tracee/mount_ns.h"
#include "tracer/tracee/tasks.h"
#include "tracer/tracee/terminals.h"

/* We stand in for the command. We have no children, so every other process is outside. */
static struct caller stand_in(void)
{
	static struct caller caller;

	if (!caller.pid)
		caller = (struct caller){ -1,
					  .tid = getpid(),
					  .pid = getpid(),
					  .word_size = sizeof(void *),
					  .tasks = tasks_new(NULL),
					  .mount_ns = mount_ns_new() };
	return caller;
}

/* Decodes the open or exec of @path. Returns false if it would reach no file. */
static bool make_call(struct call *call, enum rule_kind kind, const char *path)
{
	if (decode_walk(call, AT_FDCWD, path, WALK_FOLLOW, &call->at) < 0 || call->at.dir < 0 ||
	    (call->at.error && kind != RULE_WRITE))
		return call->at.outsider;

	bool is_directory = !call->at.error && S_ISDIR(call->at.st.st_mode);

	if (kind == RULE_EXEC) {
		call->op = OP_EXEC;
		decode_interpreters(call);
	} else if (kind == RULE_WRITE) {
		call->op = is_directory ? OP_ATTR : call->at.error ? OP_CREATE : OP_WRITE;
		/* Not one that gets a stand-in, as no content could be judged. */
		call->flags = O_WRONLY | O_APPEND;
		call_find_parts(call);
	} else {
		call->op = is_directory || kind == RULE_LIST ? OP_LIST : OP_READ;
	}
	/* The question is what the profile says, and not whether the file's mode would let it. */
	call->predicted = 0;
	return true;
}

static void find_owned(struct call *call, const struct dirs *dirs)
{
	struct sensitive_set *set = sensitive_set_new(dirs);
	const struct sensitive *row = sensitive_find(set, SENSITIVE_DIVIDED, call->at.path);
	struct glob_index *divided = glob_index_new();

	if (row)
		glob_index_add(divided, row->glob, row);
	call_find_owned(call, divided);
	glob_index_free(divided);
	sensitive_set_free(set);
}

static struct verdict judge_here(const struct policy *policy, struct tmp_owners *tmp_owners,
				 const struct call *call)
{
	AUTO_RULESET struct ruleset ruleset = { -1 };
	dev_t terminals[4];

	terminals_find_own(terminals);

	struct judge judge = {
		policy,
		tmp_owners,
		call->op == OP_EXEC ? denied_copies_new(policy) : NULL,
		.terminals = terminals_new(terminals),
		.own_objects = own_objects_new(),
	};

	if (call->op == OP_EXEC && ruleset_build(policy, &ruleset, &(struct error){ 0 }) == 0)
		judge.landlock = ruleset.landlock;

	struct verdict verdict = judge_call(&judge, call,
					    call->op == OP_EXEC	  ? judge_exec
					    : call->op == OP_ATTR ? judge_attribute
								  : judge_open);

	denied_copies_free(judge.denied_copies);
	terminals_free(judge.terminals);
	own_objects_free(judge.own_objects);
	return verdict;
}

bool trace_explain(const struct policy *policy, enum rule_kind kind, const char *path,
		   struct decision *ret, char **ret_other)
{

	g_autoptr(TmpOwners) tmp_owners =
		tmp_owners_new(policy->dirs->state, policy->profile->path);
	g_autoptr(Places) places = places_new(policy->dirs, policy->profile->path);
	g_autofree char *tmpdir = places_path(places, "$TMP");
	g_autofree char *cache = places_path(places, "$CACHE");
	struct decoder decoder = { .is_brokered = true,
				   .throwaways = { policy->dirs, { tmpdir, cache }, tmp_owners } };
	struct caller caller = stand_in();
	AUTO_CALL struct call call =
		call_new(&decoder, &caller, kind == RULE_EXEC ? ACT_EXEC : ACT_OPEN);

	if (!make_call(&call, kind, path))
		return false;
	if (call.at.path)
		find_owned(&call, policy->dirs);

	AUTO_VERDICT struct verdict verdict = judge_here(policy, tmp_owners, &call);

	if (verdict.missing.path && !streq(verdict.missing.path, call.at.path))
		*ret_other = g_strdup(verdict.missing.path);
	*ret = (struct decision){ verdict.outcome == OUTCOME_ALLOW, verdict.rule, verdict.guard,
				  verdict.veto, .masked = verdict.masked };
	return true;
}
