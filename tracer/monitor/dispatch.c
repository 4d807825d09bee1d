#include "tracer/monitor/dispatch.h"

#include <linux/audit.h>
#include <signal.h>

#include "tracer/backup/backup.h"
#include "tracer/broker/staging.h"
#include "tracer/broker/tell.h"
#include "tracer/monitor/actions.h"
#include "tracer/monitor/answer.h"
#include "tracer/monitor/ask.h"
#include "tracer/monitor/facts.h"
#include "tracer/monitor/intake.h"
#include "tracer/monitor/name_lock.h"
#include "tracer/monitor/preview.h"
#include "tracer/monitor/rails.h"
#include "tracer/monitor/sharing.h"
#include "tracer/monitor/stock.h"
#include "tracer/monitor/track.h"
#include "tracer/tracee/identify.h"

enum {
	MOST_RETRIES = 100,
};

/* What lasts while a call goes round more than once. */
struct passage {
	const struct session *session;
	const struct action_row *row;
	struct name_hold hold;
	GArray *granted; /* struct need: what the user allowed just this call */
	uint64_t backup_ticket;
	int retries;
	bool holds_all;
	bool goes_on;
};

static void decode(const struct passage *passage, struct call *call)
{
	if (!call->gap)
		call->gap = passage->row->decode ? -passage->row->decode(call) : ENOSYS;
	intake_prepare(passage->session, call);
}

static struct verdict judge(const struct passage *passage, const struct call *call)
{
	struct judge judge = passage->session->judge;

	judge.granted = passage->granted;
	if (!judge.policy)
		return (struct verdict){ OUTCOME_ALLOW };
	if (passage->session->setup->mode == TRACE_LEARN)
		return rails_judge(passage->session, call, passage->row->judge);
	return judge_call(&judge, call, passage->row->judge);
}

static void describe(const struct session *session, const struct call *call,
		     const struct verdict *verdict, struct description *ret)
{
	describe_call(ret, call, verdict, session->refuses);
	facts_gather(session, call, verdict, ret);
}

static void act(const struct passage *passage, struct job *job)
{
	const struct session *session = passage->session;

	track_call(session, job->call, passage->goes_on);
	if (!passage->goes_on) {
		/* A caller that we could not look into may just have been killed. */
		if (job->call->gap && !job->call->stand_in && !job_may_act(job))
			return;
		if (job->verdict->outcome == OUTCOME_REFUSE)
			teller_note_refusal(session->broker.teller, &job->call->caller);
		job_return(job, -job->verdict->error);
		return;
	}

	int failure = backup_before(session->backup, job->call, passage->backup_ticket);

	if (failure < 0 && passage->retries < MOST_RETRIES) {
		job_retry(job, -EBUSY);
		return;
	}
	stock_note(session, job->call, job->verdict);
	if (session->setup->cgroup >= 0 && job->call->action == ACT_EXEC)
		teller_note_exec(session->broker.teller, &job->call->caller);
	if (session->enforcing || (session->refuses && rails_need_broker(job)))
		broker_act(job, passage->row->enforce);
	else if (failure > 0)
		job_return(job, -failure);
	else if (!job->call->gap)
		broker_act(job, passage->row->watch);
}

/* The kernel has gone on with these messages of a sendmmsg, so each needs only its event. */
static void record_further_messages(const struct passage *passage, const struct call *first)
{
	const struct session *session = passage->session;

	for (const struct call *call = first->next; call; call = call->next) {
		AUTO_VERDICT struct verdict verdict = judge(passage, call);
		AUTO_DESCRIPTION struct description description;

		describe(session, call, &verdict, &description);
		if (describe_is_worth_recording(call, &description.message))
			outbox_put(session->outbox, MESSAGE_EVENT, &description.message);
	}
}

/* What we have searched for it must not change before it has acted. */
static bool needs_all_names(const struct passage *passage, const struct call *call)
{
	GHashTable *pointed_to = call->intake.pointed_to;

	return passage->session->enforcing && !passage->holds_all &&
	       (call->counted_names || (pointed_to && g_hash_table_size(pointed_to)));
}

/* Returns false if the call must go round again, from its arrival. */
static bool pass(struct passage *passage, const struct call *arrived)
{
	const struct session *session = passage->session;
	uint64_t ticket = name_lock_ticket(session->name_lock);
	AUTO_CALL struct call decoded = *arrived;
	const struct call *call = &decoded;

	passage->backup_ticket = backup_ticket(session->backup);
	decode(passage, &decoded);
	if (session->enforcing &&
	    !name_lock_cover(session->name_lock, &passage->hold, ticket, call, passage->holds_all))
		return !call->stand_in &&
		       !caller_is_waiting(&call->caller); /* decode again, if it is there */
	intake_examine(session, &decoded);
	sharing_examine(session, &decoded, passage->holds_all || !session->enforcing);
	if (needs_all_names(passage, call)) {
		passage->holds_all = true;
		return false;
	}

	AUTO_VERDICT struct verdict verdict = judge(passage, call);
	AUTO_DESCRIPTION struct description description;
	struct event_message *message = &description.message;

	describe(session, call, &verdict, &description);
	passage->goes_on = verdict.outcome == OUTCOME_ALLOW || !session->refuses;
	if (!passage->goes_on)
		name_hold_release(&passage->hold);
	if (session->asker && !call->stand_in && need_is_set(&verdict.missing) &&
	    asker_ask(session->asker, &verdict.missing, &message->event, &passage->granted))
		return false;
	if (describe_is_worth_recording(call, message) &&
	    preview_call(session, call, message, !passage->granted))
		return true;

	AUTO_JOB struct job job = job_new(&session->broker, call, &verdict);

	act(passage, &job);
	name_hold_release(&passage->hold);
	if (job.answer.kind == ANSWER_RETRY && passage->retries++ < MOST_RETRIES)
		return false;
	if (job.answer.kind == ANSWER_RETRY)
		job_return(&job, job.answer.value);
	if (answer_and_record(session->outbox, &job, message))
		record_further_messages(passage, call);
	return true;
}

bool dispatch_call(const struct session *session, const struct call *arrived)
{
	struct passage passage = { session, &action_table[arrived->action] };

	while (!pass(&passage, arrived))
		;
	name_hold_release(&passage.hold);
	g_clear_pointer(&passage.granted, g_array_unref);
	return passage.goes_on;
}

/*
 * The kernel read the exec's path after we did, so another program may have started than the one
 * that was judged. Its first call is our chance to judge it, and to kill it if need be.
 */
static bool approve_program(const struct session *session, const struct caller *caller)
{
	struct call started = call_new(&session->decoder, caller, ACT_STARTED);

	if (dispatch_call(session, &started))
		return true;
	if (caller_is_waiting(caller))
		kill(caller->pid, SIGKILL);
	notify_return(caller->listener, caller->id, -EACCES);
	return false;
}

void dispatch_notification(const struct seccomp_notif *notification, void *data)
{
	const struct session *session = data;
	struct caller caller = {
		.listener = session->setup->listener,
		.id = notification->id,
		.tid = (pid_t)notification->pid,
		.word_size = notification->data.arch & __AUDIT_ARCH_64BIT ? 8 : 4,
		.tasks = session->tasks,
		.mount_ns = session->mount_ns,
	};
	int r = tasks_find(session->tasks, caller.tid, &caller.process);

	staging_catch_up(session->broker.staging);
	if (r == 0) {
		caller.pid = caller.process->pid;
		caller.process_id = caller.process->id;
		caller.program = programs_identify(session->programs, &caller);
	}
	if (!session->enforcing || !caller.program || caller.program->approved ||
	    approve_program(session, &caller)) {
		struct call call =
			call_from_syscall(&session->decoder, &caller, &notification->data);

		/* An exit that fails would crash its caller, so we need not know who that is. */
		call.gap = call.action == ACT_EXIT ? 0 : -r;
		dispatch_call(session, &call);
	}
	program_unref(caller.program);
	process_unref(caller.process);
}
