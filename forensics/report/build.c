/* Putting a report's parts together. */
#include "agenttrace/common/progress.h"
#include "agenttrace/common/text.h"
#include "agenttrace/schema/findings.h"
#include "forensics/report/formats.h"
#include "forensics/report/parts.h"

/* Each may use what those before it have added. The last is only for the page. */
static const struct event_part *const event_parts[] = { &files_part, &hosts_part, &unusual_part,
							&steps_part, &page_events_part };

struct pass {
	const struct report *report;
	size_t count;
	void *states[G_N_ELEMENTS(event_parts)];
};

static void add_event(const struct event *event, void *data)
{
	const struct pass *pass = data;
	int step = steps_explain(pass->report->steps, event);

	progress_show("reading the record", event->seq, pass->report->session->events);
	for (size_t i = 0; i < pass->count; i++)
		event_parts[i]->add(pass->states[i], event, step);
}

static int add_events(struct report *report, struct error *err)
{
	struct pass pass = { report, G_N_ELEMENTS(event_parts) - !report->is_for_page };

	for (size_t i = 0; i < pass.count; i++)
		pass.states[i] = event_parts[i]->start(report);

	int r = record_each_event(report->record, add_event, &pass, err);

	progress_end();
	for (size_t i = 0; i < pass.count; i++)
		event_parts[i]->finish(pass.states[i]);
	return r;
}

static json_t *verdict_of(const struct session_info *info, size_t unusual)
{
	g_autofree char *counts = findings_format_counts(info->findings);
	int worst = SEVERITY_HIGH;

	while (worst >= 0 && !info->findings[worst])
		worst--;

	const char *opening = worst == SEVERITY_HIGH		    ? "Look into this session"
			      : worst == SEVERITY_MEDIUM || unusual ? "Worth a look"
			      : info->closed			    ? "Nothing suspicious"
			      : info->running			    ? "Nothing suspicious so far"
					      : "Nothing suspicious in what was recorded";
	g_autofree char *items =
		g_strdup_printf("%zu unusual item%s, ", unusual, text_plural((int64_t)unusual));

	return json_pack("{ss? so}", "severity", worst < 0 ? NULL : severity_names[worst],
			 "summary",
			 json_sprintf("%s: %s%s", opening,
				      unusual && worst < SEVERITY_MEDIUM ? items : "", counts));
}

static void add_gaps(const struct report *report)
{
	if (report->session->running)
		report_add_gap(report, "running", "The session is still running.");
	else if (!report->session->closed)
		report_add_gap(report, "incomplete",
			       "The record was never closed, so its end is missing.");
	if (steps_are_cut_short(report->steps))
		report_add_gap(
			report, "steps",
			"The last steps are missing: there were too many, or the transcript could not be read.");
	if (report->omitted)
		report_add_gap(report, "omitted",
			       "The lists leave out %" PRId64
			       " entries, which `agenttrace events` has.",
			       report->omitted);
}

int report_build(struct record *record, bool is_for_page, json_t **ret, struct error *err)
{
	const struct session_info *info = record_info(record);
	g_autoptr(Steps) steps = NULL;
	int r = steps_read(record, &steps, err);

	if (r < 0)
		return r;

	g_autoptr(json_t) json =
		json_pack("{si so so sn sn s[] ss s[]}", "version", REPORT_VERSION, "session",
			  json_session(record), "home", json_bytes(info->dirs.home), "verdict",
			  "edits", "unusual", "steps_from",
			  steps_are_agents_account(steps) ? "transcript" : "commands", "gaps");
	struct report report = { json, record, info, steps, is_for_page };

	report_add_edits(&report);
	r = report_add_findings(&report, err) ?: report_add_refusals(&report, err);
	r = r ?: report_add_commands(&report, err) ?: add_events(&report, err);
	json_decref(report.step_edits);
	if (r < 0)
		return r;
	add_gaps(&report);
	json_object_set_new(json, "verdict", verdict_of(info, json_length(json, "unusual")));
	*ret = g_steal_pointer(&json);
	return 0;
}
