#include "tracer/broker/tmp.h"

#include <fcntl.h>

#include "agenttrace/schema/tmp_owners.h"
#include "tracer/judge/own_objects.h"

/* Whether call->at comes to stand for another file. call->to always does. */
static bool makes_first_name(const struct call *call)
{
	return call->at.dir >= 0 && !call_is_tmpfile(call) &&
	       (call->op == OP_CREATE || call->op == OP_LISTEN || call_is_exchange(call));
}

/* A rename onto another name of the same file leaves both. */
static bool removes_first_name(const struct call *call)
{
	return call->op == OP_DELETE ||
	       (call->op == OP_RENAME &&
		!(resolved_path_exists(&call->to) && is_same_inode(&call->at.st, &call->to.st)));
}

int tmp_prepare(const struct job *job)
{
	const struct broker *broker = job->broker;
	const struct call *call = job->call;
	const struct resolved_path *doomed = call->op == OP_DELETE ? &call->at : &call->to;

	if (!broker->own_objects)
		return -1;

	g_autofree char *entry =
		resolved_path_exists(doomed) ? dirs_scratch_entry(doomed->path) : NULL;
	int announcement =
		call->to.dir < 0 ? -1 : tmp_announce_claim(broker->tmp_owners, call->to.path);

	if (entry && !call->predicted)
		own_objects_add_file(broker->own_objects, doomed->dir, doomed->name);
	return announcement < 0 && makes_first_name(call)
		       ? tmp_announce_claim(broker->tmp_owners, call->at.path)
		       : announcement;
}

/* @source is what was moved or linked to @place, or NULL if the call made something new. */
static void claim(const struct job *job, const struct resolved_path *place,
		  const struct resolved_path *source)
{
	struct tmp_owners *owners = job->broker->tmp_owners;

	if (!dirs_is_scratch_entry(place->path))
		return;
	if (job->answer.kind == ANSWER_CONTINUE) {
		tmp_claim_by_time(owners, place->path, job->call->time);
		return;
	}
	if (job->file >= 0) {
		tmp_claim(owners, place->path, job->file);
		return;
	}

	AUTO_CLOSE int file = openat(place->dir, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	/* Another program may have put a file of its own there already. */
	if (fstat(file, &st) == 0 &&
	    (source ? is_same_inode(&st, &source->st) : !S_ISREG(st.st_mode) || !st.st_size))
		tmp_claim(owners, place->path, file);
}

static bool took_effect(const struct job *job)
{
	if (job->answer.kind == ANSWER_CONTINUE) /* in a dry run, as far as we can tell */
		return !job->broker->landlock && job->verdict->outcome == OUTCOME_ALLOW &&
		       !call_is_bound_to_fail(job->call);
	return job->answer.kind == ANSWER_RETURN && job->answer.value >= 0;
}

void tmp_note_result(const struct job *job)
{
	const struct broker *broker = job->broker;
	const struct call *call = job->call;

	if (!broker->tmp_owners || call->at.dir < 0 || !took_effect(job))
		return;
	if (call_is_tmpfile(call) && job->file >= 0)
		own_objects_add_file(broker->own_objects, job->file, "");
	if (makes_first_name(call))
		claim(job, &call->at, call_is_exchange(call) ? &call->to : NULL);
	else if (removes_first_name(call) && dirs_is_scratch_entry(call->at.path))
		tmp_unclaim(broker->tmp_owners, call->at.path);
	if (call->to.dir >= 0)
		claim(job, &call->to, &call->at);
}
