#include "tracer/dispatch.h"

#include "tracer/capture/notify.h"
#include "tracer/capture/programs.h"
#include "tracer/capture/request.h"
#include "tracer/capture/slow.h"
#include "tracer/capture/tasks.h"
#include "tracer/enforce/enforce.h"
#include "tracer/net/net.h"

static void handle(struct session *session, const struct seccomp_notif *notification)
{
	SESSION_LOCKED(session);
	g_autoptr(Request) req = request_new(session, notification);

	req->process = tasks_find(session->tasks, req->tid);
	if (req->process)
		programs_identify(session->programs, req);
	request_decode(req);
	net_hide_lookup_daemons(req);
	if (session->policy)
		enforce_decide(req);
	if (req->answer == ANSWER_CONTINUE)
		net_redirect_lookups(req);
	if (req->answer == ANSWER_CONTINUE && session->enforcing)
		enforce_perform(req);

	/* A call whose caller has gone never ran, and what we read of it may be someone else's. */
	if (request_answer(req))
		request_record(req);
	if (req->answer == ANSWER_LATER)
		slow_start(g_steal_pointer(&req));
}

static void *serve(void *data)
{
	struct session *session = data;
	struct seccomp_notif notification;

	notify_wake_synchronously(session->listener, true);
	while (notify_receive(session->listener, &notification))
		handle(session, &notification);
	return NULL;
}

int dispatch_start(struct session *session, struct error *err)
{
	pthread_t thread;
	int r = -pthread_create(&thread, NULL, serve, session);

	return r < 0 ? error_errno(err, r, "cannot start the supervisor's thread") : 0;
}
