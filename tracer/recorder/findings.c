#include "tracer/recorder/findings.h"

#include "agenttrace/policy/agents.h"
#include "tracer/recorder/rules.h"

enum {
	MOST_FINDINGS_OF_A_KIND = 100, /* at each severity; the rest become one more */
	MOST_STEPS = ROUTE_COUNT,
	STACK_BURST = 20,
	STACK_INTERVAL = 2 * G_USEC_PER_SEC,
};

struct stored_finding {
	int64_t id;
	int steps;
};

struct findings {
	struct outbox *rows;
	GMutex lock;
	struct rules *rules;
	int64_t last_seq;
	bool last_was_flagged;
	GHashTable *stored; /* by key */
	int counts[FINDING_KIND_COUNT][SEVERITY_COUNT];
	GHashTable *last_changes; /* path -> seq, for the files that are judged later */
	GHashTable *stacks;	  /* by thread, until its call comes back */
	int64_t stacks_due_at;	  /* when the last would have been taken, at the steady rate */
};

struct findings *findings_new(const struct session_info *info,
			      const struct sensitive_set *sensitive, struct outbox *rows)
{
	struct findings *findings = g_new0(struct findings, 1);

	*findings = (struct findings){
		rows,
		.rules = rules_new(&info->dirs, sensitive, info->profile,
				   command_name(info->command)),
		.stored = string_table_new(g_free),
		.last_changes = string_table_new(NULL),
		.stacks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stack_free),
	};
	return findings;
}

/* What the rules find, or NULL. Past the most of a kind, all new ones get one key. */
static GPtrArray *check(const struct findings *findings, const struct event_message *message)
{
	GPtrArray *found = message->event.flags & (EVENT_GAP | EVENT_INTERPRETER)
				   ? NULL
				   : rules_check(findings->rules, &message->event, &message->facts);

	for (guint i = 0; found && i < found->len; i++) {
		struct finding *finding = found->pdata[i];

		if (findings->counts[finding->kind][finding->severity] < MOST_FINDINGS_OF_A_KIND ||
		    g_hash_table_contains(findings->stored, finding->key))
			continue;
		g_free(finding->key);
		g_free(finding->summary);
		finding->key = g_strdup_printf("more %d %d", finding->kind, finding->severity);
		finding->summary = g_strdup("more of the same kind, too many to list");
	}
	return found;
}

static bool within_rate(struct findings *findings)
{
	int64_t now = g_get_monotonic_time();

	if (findings->stacks_due_at > now + (int64_t)STACK_BURST * STACK_INTERVAL)
		return false;
	findings->stacks_due_at = MAX(findings->stacks_due_at, now) + STACK_INTERVAL;
	return true;
}

int findings_want_stack(struct findings *findings, const struct event_message *message)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&findings->lock);
	g_autoptr(GPtrArray) found = check(findings, message);

	if (!found || message->no_stack ||
	    g_hash_table_contains(findings->stacks, GINT_TO_POINTER(message->tid)))
		return STACK_UNWANTED;
	FOR_EACH_PTR(const struct finding, finding, found)
		if (finding->severity >= SEVERITY_MEDIUM &&
		    !g_hash_table_contains(findings->stored, finding->key))
			return within_rate(findings) ? STACK_WANTED : STACK_OVER_RATE;
	return STACK_UNWANTED;
}

void findings_keep_stack(struct findings *findings, pid_t tid, struct stack *stack)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&findings->lock);

	g_hash_table_insert(findings->stacks, GINT_TO_POINTER(tid), stack);
}

static struct stored_finding *store(struct findings *findings, const struct finding *finding,
				    const struct stack *stack, const char *no_stack)
{
	struct stored_finding *stored = g_new0(struct stored_finding, 1);
	bool is_serious = finding->severity >= SEVERITY_MEDIUM;
	size_t frame_count = is_serious && stack ? stack->count : 0;

	g_hash_table_insert(findings->stored, g_strdup(finding->key), stored);
	stored->id = g_hash_table_size(findings->stored);
	findings->counts[finding->kind][finding->severity]++;
	outbox_put(findings->rows, MESSAGE_FINDING,
		   &(struct finding_row){ stored->id, finding_rules[finding->kind].id,
					  finding->severity, finding->summary,
					  is_serious && !frame_count ? no_stack : NULL });
	for (size_t i = 0; i < frame_count; i++)
		outbox_put(findings->rows, MESSAGE_FRAME,
			   &(struct frame_message){ stored->id, stack->frames[i] });
	if (finding->earlier)
		outbox_put(findings->rows, MESSAGE_EVIDENCE,
			   &(struct evidence_row){ stored->id, finding->earlier,
						   finding->earlier_note });
	return stored;
}

static void store_all(struct findings *findings, const GPtrArray *found,
		      const struct event_message *message)
{
	void *tid = GINT_TO_POINTER(message->tid);
	const struct stack *stack = g_hash_table_lookup(findings->stacks, tid);
	const char *no_stack = stack ? "it could not be unwound"
				     : message->no_stack ?: "the program had gone on by then";

	FOR_EACH_PTR(const struct finding, finding, found) {
		struct stored_finding *stored =
			g_hash_table_lookup(findings->stored, finding->key)
				?: store(findings, finding, stack, no_stack);

		if (stored->steps >= MOST_STEPS)
			continue;
		stored->steps++;
		outbox_put(findings->rows, MESSAGE_EVIDENCE,
			   &(struct evidence_row){ stored->id, message->event.seq, finding->note });
	}
	g_hash_table_remove(findings->stacks, tid);
}

int64_t findings_add_event(struct findings *findings, struct event_message *message)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&findings->lock);
	g_autoptr(GPtrArray) found = check(findings, message);
	struct event *event = &message->event;

	event->seq = ++findings->last_seq;
	if (message->facts.is_judged_later)
		g_hash_table_insert(findings->last_changes,
				    g_strdup(event->new_path ?: event->path),
				    GSIZE_TO_POINTER(event->seq));
	for (guint i = 0; found && i < found->len; i++)
		if (((struct finding *)found->pdata[i])->severity >= SEVERITY_MEDIUM)
			event->flags |= EVENT_FLAGGED;
	/* Interpreters follow their exec. If that is not to be learned, nor are they. */
	if (!(event->flags & EVENT_INTERPRETER))
		findings->last_was_flagged = event->flags & EVENT_FLAGGED;
	else if (findings->last_was_flagged)
		event->flags |= EVENT_NEEDS_NO_RULE;
	/* Unlike outbox_put(), this waits for room, so a slow disk holds the monitor back. */
	outbox_lock(findings->rows);
	outbox_put_locked(findings->rows, MESSAGE_EVENT, message);
	outbox_unlock(findings->rows);
	if (found)
		store_all(findings, found, message);
	if (!(event->flags & EVENT_INTERPRETER))
		rules_remember(findings->rules, event, &message->facts, found);
	return event->seq;
}

void findings_add_late(struct findings *findings, enum finding_kind kind, enum severity severity,
		       const char *summary, const char *path)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&findings->lock);
	g_autofree char *key = g_strdup_printf("late %u", g_hash_table_size(findings->stored));
	int64_t seq = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(findings->last_changes, path));

	store(findings, &(struct finding){ kind, severity, key, (char *)summary, .earlier = seq },
	      NULL, FOUND_AT_THE_END);
}
