#include "tracer/monitor/answer.h"

#include "tracer/broker/broker.h"
#include "tracer/monitor/describe.h"
#include "tracer/monitor/workers.h"

static bool answer(const struct call *call, const struct answer *answer)
{
	const struct caller *caller = &call->caller;

	/* Whoever made up such a call gets the answer as dispatch_call()'s result. */
	if (call->action >= ACT_STARTED)
		return call->action != ACT_STARTED || caller_is_waiting(caller);
	if (answer->kind == ANSWER_CONTINUE)
		return notify_continue(caller->listener, caller->id);
	notify_return(caller->listener, caller->id, answer->value);
	return answer->kind != ANSWER_ABANDONED;
}

/* A signal to one of our processes may be the last thing that we see. */
static void record_then_answer(struct outbox *outbox, const struct job *job,
			       struct event_message *message)
{
	int reply[2];

	outbox_put(outbox, MESSAGE_EVENT, message);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, reply) == 0) {
		outbox_put(outbox, MESSAGE_SYNC, &(struct sync_message){ reply[1] });
		outbox_hurry(outbox);
		recv(reply[0], &(char){ 0 }, 1, 0);
		close(reply[0]);
	}
	answer(job->call, &job->answer);
}

/* The event goes in first, so that a call that never ends is on record too. Its result follows. */
static void answer_after_blocking(struct outbox *outbox, struct job *job,
				  struct event_message *message, bool is_recorded)
{
	static atomic_uint_least64_t last_pending;

	message->pending = ++last_pending;
	message->event.result = RESULT_UNKNOWN;
	if (is_recorded)
		outbox_put(outbox, MESSAGE_EVENT, message);
	workers_begin_blocking(&job->call->caller);
	broker_resume(job);

	int interruption = workers_end_blocking();

	job_return(job,
		   job->answer.value == -EINTR && interruption ? -interruption : job->answer.value);
	outbox_lock(outbox);
	answer(job->call, &job->answer);
	if (is_recorded)
		outbox_put_locked(
			outbox, MESSAGE_RESULT,
			&(struct result_message){ message->pending,
						  describe_result(job->call, &job->answer) });
	outbox_unlock(outbox);
}

/* Under one lock, or another thread could record the caller's next call before this one. */
static bool answer_then_record(struct outbox *outbox, const struct job *job,
			       struct event_message *message)
{
	outbox_lock(outbox);

	bool took_place = answer(job->call, &job->answer);

	if (took_place)
		describe_put_rows(outbox, job->call, message);
	outbox_unlock(outbox);
	return took_place;
}

bool answer_and_record(struct outbox *outbox, struct job *job, struct event_message *message)
{
	bool is_recorded = describe_is_worth_recording(job->call, message);

	message->flow = message->flow ?: job->flow;
	if (job->answer.kind == ANSWER_BLOCKS) {
		answer_after_blocking(outbox, job, message, is_recorded);
		return true;
	}
	if (job->answer.kind == ANSWER_RETURN) {
		message->event.result = describe_result(job->call, &job->answer);
		message->event.flags |=
			message->event.result == RESULT_UNKNOWN ? 0 : EVENT_REAL_RESULT;
	}
	if (!is_recorded)
		return answer(job->call, &job->answer);
	if (!message->facts.is_signal || message->facts.relation != RELATION_AGENTTRACE)
		return answer_then_record(outbox, job, message);
	record_then_answer(outbox, job, message);
	return true;
}
