/* Judging execs. They cannot be brokered, so what really started is judged again. */
#include <fcntl.h>

#include "tracer/judge/denied_copies.h"
#include "tracer/judge/judge.h"
#include "tracer/judge/landlock.h"

bool require_exec(struct trial *trial, const struct resolved_path *place)
{
	struct request request = {
		RULE_EXEC,
		place->path,
		.is_in_memory = place->anonymous,
		.copy_of = denied_copies_find(trial->judge->denied_copies, place),
	};

	return require(trial, request, place);
}

static bool may_start(struct trial *trial, const struct resolved_path *place)
{
	const struct landlock *landlock = trial->judge->landlock;

	if (!resolved_path_exists(place))
		return refuse(trial, EACCES, "its path could not be resolved");
	if (!require_exec(trial, place))
		return false;
	if (faccessat(place->dir, place->name, R_OK, AT_EACCESS | AT_EMPTY_PATH) < 0)
		return refuse(trial, EACCES, "a program that you may not read cannot be watched");
	if (landlock && !landlock_holds(landlock, RULE_EXEC, place))
		return refuse(trial, EACCES,
			      "it was installed or allowed after this session began, "
			      "and can be run in the next");
	return true;
}

struct verdict judge_exec(const struct judge *judge, const struct call *call)
{
	const struct exec_call *exec = &call->exec;
	struct trial trial = { judge, call };
	bool allowed = may_start(&trial, &call->at);

	for (size_t i = 0; allowed && i < exec->interpreter_count; i++)
		allowed = may_start(&trial, &exec->interpreters[i]);
	if (allowed && exec->loaded && resolved_path_exists(exec->loaded))
		require_exec(&trial, exec->loaded);
	return trial.verdict;
}

struct verdict judge_started(const struct judge *judge, const struct call *call)
{
	struct trial trial = { judge, call };

	require_exec(&trial, &call->at);
	return trial.verdict;
}
