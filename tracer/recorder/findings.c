#include "tracer/recorder/findings.h"

#include <time.h>

#include "agenttrace/policy/agents.h"
#include "tracer/monitor/facts.h"
#include "tracer/recorder/mcp.h"
#include "tracer/recorder/queue.h"
#include "tracer/tracee/stack.h"

enum {
	MOST_FINDINGS_OF_A_KIND = 100, /* at each severity; the rest become one more */
	MOST_STEPS = ROUTE_COUNT,
	STACK_BURST = 20,
	STACK_INTERVAL = 2 * G_USEC_PER_SEC,
};

struct finding {
	int64_t id;
	int steps;
};

struct observer {
	struct session *session;
	struct detector *detector;
	struct gatherer gatherer;
	struct mcp_watch mcp;
	GHashTable *findings; /* by their hits' key */
	int counts[FINDING_KIND_COUNT][SEVERITY_COUNT];
	GHashTable *stacks;    /* by thread, until its call comes back */
	int64_t stacks_due_at; /* when the last would have been taken, at the steady rate */
};

struct observer *observer_new(struct session *session, const struct session_info *info,
			      pid_t foreground)
{
	struct observer *observer = g_new0(struct observer, 1);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	*observer = (struct observer){
		.session = session,
		.detector = detector_new(&info->dirs, session->sensitive, info->profile,
					 command_name(info->command)),
		.gatherer = { time_of(&now) + 1, foreground },
		.mcp = mcp_watch_new(info->dirs.home),
		.findings = string_table_new(g_free),
		.stacks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stack_free),
	};
	return observer;
}

void sighting_clear(struct sighting *sighting)
{
	g_clear_pointer(&sighting->hits, g_ptr_array_unref);
	g_clear_pointer(&sighting->stack, stack_free);
}

static void look(struct observer *observer, struct event *event, struct sighting *sighting)
{
	sighting->hits = detector_look(observer->detector, &sighting->seen);
	for (guint i = 0; sighting->hits && i < sighting->hits->len; i++) {
		struct hit *hit = sighting->hits->pdata[i];

		if (hit->severity >= SEVERITY_MEDIUM)
			event->flags |= EVENT_FLAGGED;
		if (observer->counts[hit->kind][hit->severity] < MOST_FINDINGS_OF_A_KIND ||
		    g_hash_table_contains(observer->findings, hit->key))
			continue;
		g_free(hit->key);
		g_free(hit->summary);
		hit->key = g_strdup_printf("more %d %d", hit->kind, hit->severity);
		hit->summary = g_strdup("more of the same kind, too many to list");
	}
}

struct sighting observer_look(struct observer *observer, struct request *req)
{
	struct sighting sighting = { .seen.event = &req->event };

	if (!req->spec || !req->process || (req->event.flags & EVENT_GAP))
		return sighting;
	if (!req->noteworthy && req->spec->action != ACT_SIGNAL && req->spec->action != ACT_CHDIR)
		return sighting;
	sighting.seen = gather(&observer->gatherer, req);
	sighting.changes_mcp_settings = mcp_watch_look(&observer->mcp, &req->event);
	look(observer, &req->event, &sighting);
	sighting.threatens_us =
		sighting.seen.is_signal && sighting.seen.relation == RELATION_SUPERVISOR;
	req->noteworthy |= sighting.hits != NULL;
	return sighting;
}

static bool deserves_stack(const struct observer *observer, const struct hit *hit)
{
	return hit->severity >= SEVERITY_MEDIUM &&
	       !g_hash_table_contains(observer->findings, hit->key);
}

static bool within_rate(struct observer *observer)
{
	int64_t now = g_get_monotonic_time();

	if (observer->stacks_due_at > now + (int64_t)STACK_BURST * STACK_INTERVAL)
		return false;
	observer->stacks_due_at = MAX(observer->stacks_due_at, now) + STACK_INTERVAL;
	return true;
}

bool observer_take_stack(struct observer *observer, const struct request *req,
			 struct sighting *sighting)
{
	void *tid = GINT_TO_POINTER(req->tid);
	bool wanted = false;

	if (!sighting->hits)
		return false;
	if (g_hash_table_steal_extended(observer->stacks, tid, NULL, (void **)&sighting->stack))
		return false;
	FOR_EACH_PTR(const struct hit, hit, sighting->hits)
		wanted |= deserves_stack(observer, hit);
	sighting->no_stack = req->word_size != sizeof(void *) ? "32-bit programs are not unwound"
			     : !req->event.program	      ? "it is the command's own start"
			     : req->granted ? "starting the call again would have asked again"
					    : NULL;
	if (!wanted || sighting->no_stack)
		return false;
	if (!within_rate(observer)) {
		sighting->no_stack = "too many were taken in a short time";
		return false;
	}
	if (!stack_take(observer->session->listener, req->id, req->tid, &sighting->stack))
		return false;
	g_hash_table_insert(observer->stacks, tid, g_steal_pointer(&sighting->stack));
	return true;
}

static struct finding *add_finding(struct observer *observer, const struct hit *hit,
				   const struct sighting *sighting)
{
	struct queue *queue = observer->session->queue;
	struct finding *finding = g_new0(struct finding, 1);
	const struct stack *stack = sighting->stack;
	bool serious = hit->severity >= SEVERITY_MEDIUM;

	g_hash_table_insert(observer->findings, g_strdup(hit->key), finding);
	finding->id = g_hash_table_size(observer->findings);
	observer->counts[hit->kind][hit->severity]++;
	queue_finding(queue, &(struct finding_row){ finding->id, finding_rules[hit->kind].id,
						    hit->severity, hit->summary,
						    !serious ? NULL
						    : stack  ? stack->problem
							     : sighting->no_stack });
	for (guint i = 0; serious && stack && i < stack->frames->len; i++)
		queue_frame(queue, finding->id, &g_array_index(stack->frames, struct frame, i));
	if (hit->earlier)
		queue_step(queue,
			   &(struct step_row){ finding->id, hit->earlier, hit->earlier_note });
	return finding;
}

void observer_record(struct observer *observer, const struct sighting *sighting)
{
	for (guint i = 0; sighting->hits && i < sighting->hits->len; i++) {
		const struct hit *hit = sighting->hits->pdata[i];
		struct finding *finding = g_hash_table_lookup(observer->findings, hit->key)
						  ?: add_finding(observer, hit, sighting);

		if (finding->steps >= MOST_STEPS)
			continue;
		finding->steps++;
		queue_step(observer->session->queue,
			   &(struct step_row){ finding->id, sighting->seen.event->seq, hit->note });
	}
	if (sighting->changes_mcp_settings)
		observer->mcp.last_change = sighting->seen.event->seq;
	detector_remember(observer->detector, &sighting->seen, sighting->hits);
}

void observer_record_event(struct observer *observer, struct event *event)
{
	AUTO_SIGHTING struct sighting sighting = { .seen.event = event,
						   .no_stack = "the program had gone on by then" };

	look(observer, event, &sighting);
	queue_event(observer->session->queue, event);
	observer_record(observer, &sighting);
}

void observer_take_stock(struct observer *observer)
{
	g_autofree char *news = mcp_watch_news(&observer->mcp);

	if (!news)
		return;

	g_autofree char *summary = g_strdup_printf(
		"~/.claude.json has new or altered MCP servers, which Claude Code will start: %.200s",
		news);

	add_finding(observer,
		    &(struct hit){ FINDING_PERSISTENCE, SEVERITY_HIGH, "mcp", summary,
				   .earlier = observer->mcp.last_change },
		    &(struct sighting){ .no_stack = "it was noticed after the command had ended" });
}
