/* Findings, with their evidence, ancestry and stacks. */
#include "agenttrace/schema/findings.h"
#include "forensics/labels.h"
#include "forensics/report/parts.h"

enum {
	DEEPEST_ANCESTRY = 32,
};

struct building {
	struct record *record;
	const struct steps *steps;
	json_t *list;
	GHashTable *by_id;
	json_t *finding; /* the one whose evidence is being read */
	const char *note;
	int64_t parent;
};

static void add_finding(const struct finding_row *row, void *data)
{
	struct building *b = data;
	const struct finding_rule *rule = finding_rule_find(row->rule);
	json_t *finding = json_pack("{so ss si so ss sn sn s[]}", "rule", json_bytes(row->rule),
				    "severity", severity_names[row->severity], "pid", 0, "summary",
				    json_bytes(row->summary), "why", rule ? rule->why : "",
				    "outcome", "step", "steps");

	json_set_bytes(finding, "no_stack", row->no_stack);
	json_array_append_new(b->list, finding);
	g_hash_table_insert(b->by_id, GSIZE_TO_POINTER(row->id), finding);
}

static void add_ancestor(const struct program_row *program, void *data)
{
	struct building *b = data;
	g_autofree char *label = command_label(program);

	json_array_insert_new(json_object_get(b->finding, "ancestry"), 0,
			      json_pack("{si so so so}", "pid", program->pid, "exe",
					json_bytes(program->exe), "name", json_bytes(program->name),
					"command", json_bytes(label)));
	b->parent = program->parent;
}

/*
 * Whether the event just added to its evidence, which the JSON calls "steps", raised @finding. That
 * is the first one, but for the rules that pair two events: they list the earlier event first.
 */
static bool raised_it(const json_t *finding)
{
	static const char *const two_part[] = { "evasion", "secret-then-network", "download-exec",
						NULL };

	return json_array_size(json_object_get(finding, "steps")) ==
	       (g_strv_contains(two_part, json_text(finding, "rule")) ? 2U : 1U);
}

static const char *outcome_of(const struct event *event)
{
	if (event->verdict != VERDICT_ALLOW)
		return event->verdict == VERDICT_DENY ? "refused" : "would be refused";
	return event->result > 0 ? "failed" : event->result == 0 ? "succeeded" : "not refused";
}

static void add_evidence(const struct event *event, void *data)
{
	struct building *b = data;
	json_t *step = json_event(b->record, event);
	g_autofree char *target = event_target(&record_info(b->record)->dirs, event);

	json_set_bytes(step, "program", event->name);
	json_set_bytes(step, "target", target);
	json_set_bytes(step, "note", b->note);
	json_array_append_new(json_object_get(b->finding, "steps"), step);
	json_set_bytes(step, "outcome", outcome_of(event));
	json_object_set_new(step, "step", json_step(steps_explain(b->steps, event)));
	/* One attempt that got through outweighs those that did not. */
	if (raised_it(b->finding) || !json_text(b->finding, "outcome") || event_succeeded(event))
		json_object_set(b->finding, "outcome", json_object_get(step, "outcome"));
	if (!raised_it(b->finding))
		return;
	json_object_set(b->finding, "step", json_object_get(step, "step"));
	json_object_set_new(b->finding, "pid", json_integer(event->pid));
	json_object_set(b->finding, "time", json_object_get(step, "time"));
	json_object_set_new(b->finding, "ancestry", json_array());
	b->parent = event->program;
	for (int depth = 0;
	     depth < DEEPEST_ANCESTRY && record_program(b->record, b->parent, add_ancestor, b);
	     depth++)
		;
}

static void add_evidence_row(const struct evidence_row *row, void *data)
{
	struct building *b = data;

	b->finding = g_hash_table_lookup(b->by_id, GSIZE_TO_POINTER(row->finding));
	b->note = row->note;
	if (b->finding)
		record_event(b->record, row->seq, add_evidence, b);
}

static void add_frame(int64_t id, const struct frame *frame, void *data)
{
	struct building *b = data;
	json_t *finding = g_hash_table_lookup(b->by_id, GSIZE_TO_POINTER(id));

	if (!json_object_get(finding, "stack"))
		json_object_set_new(finding, "stack", json_array());
	json_array_append_new(json_object_get(finding, "stack"),
			      json_pack("{so sI so}", "function", json_bytes(frame->function),
					"offset", (json_int_t)frame->offset, "module",
					json_bytes(frame->module)));
}

int report_add_findings(struct report *report, struct error *err)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	struct building building = { report->record, report->steps, json_array(), by_id };

	json_object_set_new(report->json, "findings", building.list);
	return record_each_finding(
		report->record,
		&(struct finding_visitor){ add_finding, add_evidence_row, add_frame }, &building,
		err);
}
