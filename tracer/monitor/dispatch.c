#include "tracer/monitor/dispatch.h"

#include <sys/syscall.h>

#include "tracer/decode/call.h"
#include "tracer/decode/sockets.h"
#include "tracer/monitor/actions.h"
#include "tracer/monitor/ask.h"
#include "tracer/monitor/backup.h"
#include "tracer/monitor/workers.h"
#include "tracer/recorder/findings.h"
#include "tracer/tracee/programs.h"
#include "tracer/tracee/tasks.h"
#include "tracer/transport/notify.h"

enum {
	SLICE_NANOSECONDS = 100000,
};

static void record(struct request *req, const struct sighting *sighting)
{
	request_record(req);
	if (req->noteworthy)
		observer_record(req->session->observer, sighting);
	net_record_other_messages(req);
}

void dispatch_call(struct session *session, const struct seccomp_notif *notification,
		   char *const *granted)
{
	SESSION_LOCKED(session);
	g_autoptr(Request) req = request_new(session, notification);

	req->granted = granted;
	req->process = tasks_find(session->tasks, req->tid);
	if (req->process)
		programs_identify(session->programs, req);
	request_decode(req);
	net_hide_lookup_daemons(req);
	if (session->policy)
		enforce_decide(req);

	AUTO_SIGHTING struct sighting sighting = observer_look(session->observer, req);

	if (session->asker && need_is_set(&req->event.missing) &&
	    asker_park(session->asker, &req->event, notification, granted))
		return;
	/* To take a stack we have the call made again, and deal with it then. */
	if (observer_take_stack(session->observer, req, &sighting))
		return;
	backup_before(session->backup, req);
	if (req->answer == ANSWER_CONTINUE)
		net_redirect_lookups(req);
	if (req->answer == ANSWER_CONTINUE && session->enforcing)
		enforce_perform(req);
	else if (session->policy && !session->enforcing)
		scratch_note_result(req);

	/* A signal to us may be the last thing that we see. */
	if (sighting.threatens_us) {
		record(req, &sighting);
		queue_flush(session->queue, &(struct error){ 0 });
	}
	/* A call whose caller has gone never ran, and what we read of it may be someone else's. */
	if (request_answer(req) && !sighting.threatens_us)
		record(req, &sighting);
	if (req->answer == ANSWER_LATER)
		slow_start(g_steal_pointer(&req));
}

/*
 * From Linux 6.12 on, a short time slice lets us run ahead of the busy processes that wait for us.
 */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) < 0 ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime = SLICE_NANOSECONDS;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *serve(void *data)
{
	struct session *session = data;
	struct seccomp_notif notification;
	struct pace pace = { 0 };

	ask_for_short_slices();
	notify_pace_rest(&pace, session->listener);
	while (notify_receive(session->listener, &notification)) {
		notify_pace(&pace, session->listener, (pid_t)notification.pid);
		dispatch_call(session, &notification, NULL);
		notify_pace_rest(&pace, session->listener);
	}
	return NULL;
}

int dispatch_start(struct session *session, struct error *err)
{
	pthread_t thread;
	int r = -pthread_create(&thread, NULL, serve, session);

	return r < 0 ? error_errno(err, r, "cannot start the supervisor's thread") : 0;
}
