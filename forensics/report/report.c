#include "agenttrace/forensics/report.h"

#include <stdio.h>

#include "agenttrace/common/progress.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/schema/findings.h"
#include "forensics/report/model.h"

const char *const report_format_names[REPORT_FORMAT_COUNT] = { "text", "json", "html" };

static json_t *verdict_of(const struct session_info *info)
{
	g_autofree char *counts = findings_format_counts(info->findings);
	int worst = SEVERITY_HIGH;

	while (worst >= 0 && !info->findings[worst])
		worst--;

	const char *opening = worst == SEVERITY_HIGH	 ? "Look into this session"
			      : worst == SEVERITY_MEDIUM ? "Worth a look"
			      : info->closed		 ? "Nothing suspicious"
					     : "Nothing suspicious in what was recorded";

	return json_pack("{ss? so}", "severity", worst < 0 ? NULL : severity_names[worst],
			 "summary", json_sprintf("%s: %s", opening, counts));
}

static int add_refusals(struct record *record, json_t *report, struct error *err)
{
	AUTO_REFUSALS struct refusals refusals = { 0 };
	int r = refusals_read(record, &refusals, err);

	if (r < 0)
		return r;

	json_t *list = json_array();

	FOR_EACH_PTR(const struct refusal, refusal, refusals.groups)
		json_array_append_new(list, json_pack("{so sb sI so so so}", "example",
						      json_bytes(refusal->example), "others",
						      refusal->has_others, "calls",
						      (json_int_t)refusal->calls, "programs",
						      json_words((char *const *)refusal->programs),
						      "rule", json_bytes(refusal->rule), "reason",
						      json_bytes(refusal->reason)));
	json_object_set_new(report, "refusals", list);
	json_object_set_new(report, "harmless_probes", json_integer(refusals.probes));
	return 0;
}

struct pass {
	struct activity *activity;
	struct timeline *timeline;
	int64_t events;
};

static void add_event(const struct event *event, void *data)
{
	struct pass *pass = data;

	progress_show("reading the record", event->seq, pass->events);
	activity_add(event, pass->activity);
	if (pass->timeline)
		timeline_add(pass->timeline, event);
}

int report_print(struct record *record, enum report_format format, struct error *err)
{
	const struct session_info *info = record_info(record);
	g_autoptr(json_t) report = json_pack(
		"{si so so so}", "version", REPORT_VERSION, "session", json_session(record), "home",
		json_bytes(info->dirs.home), "verdict", verdict_of(info));
	int r = report_add_findings(record, report, err) ?: add_refusals(record, report, err) ?: report_add_commands(record, report, err);

	if (r < 0)
		return r;

	struct pass pass = { activity_new(info),
			     format == REPORT_HTML ? timeline_new(record) : NULL, info->events };

	r = record_each_event(record, add_event, &pass, err);
	progress_end();
	activity_finish(pass.activity, report);
	if (pass.timeline)
		timeline_finish(pass.timeline, report);
	if (r < 0)
		return r;
	if (format == REPORT_TEXT) {
		report_print_text(report, &info->dirs);
	} else if (format == REPORT_HTML) {
		report_print_html(report);
	} else {
		json_dumpf(report, stdout, JSON_INDENT(1) | JSON_ENSURE_ASCII);
		putchar('\n');
	}
	return 0;
}
