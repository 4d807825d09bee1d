#include "tracer/broker/broker.h"

#include "tracer/broker/tmp.h"
#include "tracer/judge/own_state.h"

/* A guard's step puts a new file in place anyway, and a descriptor that it has gives no more. */
static bool must_unshare(const struct job *job)
{
	enum save_step step = job->verdict->steps[0];

	return job->call->is_shared && step != SAVE_STAGE && !job->verdict->needs_no_rule;
}

/* What it has made in an agent's divided state is this project's from now on. */
static void state_note_result(const struct job *job)
{
	const struct call *call = job->call;
	const struct resolved_path *place = call_destination(call);

	if (place && job->verdict->steps[place == &call->to] == SAVE_OWN &&
	    streq(call->owned[place == &call->to], place->path) &&
	    job->answer.kind == ANSWER_RETURN && job->answer.value >= 0 && call->op != OP_WRITE)
		own_state_claim(call->decoder->throwaways.dirs, place->path);
}

void broker_act(struct job *job, broker_function *function)
{
	if (must_unshare(job)) {
		broker_unshare(job);
		return;
	}
	broker_note_names(job);

	int r = function ? broker_take_in(job) : -ENOSYS;
	AUTO_CLOSE int announcement = tmp_prepare(job);

	if (r < 0)
		job_return(job, r);
	else
		function(job);
	tmp_note_result(job);
	state_note_result(job);
	close_fd(&job->file);
}

void broker_resume(struct job *job)
{
	job->answer.resume(job);
	close_fd(&job->file);
}

void broker_continue(struct job *job)
{
}
