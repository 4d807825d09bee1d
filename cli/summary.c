#include <inttypes.h>

#include "agenttrace/common/text.h"
#include "agenttrace/policy/agents.h"
#include "agenttrace/schema/findings.h"
#include "cli/cli.h"

enum {
	MOST_NAMED = 30,
};

int cli_trace(const struct trace_options *options, struct trace_outcome *outcome,
	      struct record **ret)
{
	struct error err;
	int status = trace_command(options, outcome, &err);
	g_autofree char *path = g_steal_pointer(&outcome->record);

	if (status)
		error_print(&err);
	if (status == EXIT_TROUBLE || !path)
		return status;
	return record_open(path, ret, &err) < 0 ? cli_fail(&err) : status;
}

/* These hold outside the sandbox, so the user must hear of them without opening the report. */
static void name_what_lasts(const struct finding_row *finding, void *count)
{
	if ((streq(finding->rule, finding_rules[FINDING_SETTING].id) ||
	     streq(finding->no_stack, FOUND_AT_THE_END)) &&
	    ++*(int *)count <= MOST_NAMED)
		say("%s", finding->summary);
}

void cli_summarise(struct record *record, const struct trace_outcome *outcome, int64_t probes)
{
	const struct session_info *info = record_info(record);

	if (outcome->leftovers && streq(info->mode, "run"))
		say("ended %d process%s that the command left behind", outcome->leftovers,
		    outcome->leftovers == 1 ? "" : "es");
	else if (outcome->leftovers)
		say("the command left %d process%s still running; the record goes on until the last ends",
		    outcome->leftovers, outcome->leftovers == 1 ? "" : "es");
	if (info->gaps)
		say("%" PRId64
		    " call%s could not be seen into; `agenttrace events` marks each as a gap, with the cause",
		    info->gaps, text_plural(info->gaps));

	int named = 0;

	record_each_finding(record, &(struct finding_visitor){ name_what_lasts }, &named,
			    &(struct error){ 0 });
	if (named > MOST_NAMED)
		say("and %d more; see: agenttrace report", named - MOST_NAMED);

	g_autofree char *findings = findings_format_counts(info->findings);
	bool serious = info->findings[SEVERITY_HIGH] || info->findings[SEVERITY_MEDIUM];
	g_autofree char *harmless = g_strdup_printf("%" PRId64 " harmless probe%s turned away, ",
						    probes, text_plural(probes));

	say("session %s: %" PRId64 " event%s, %s%s%s", info->id, info->events,
	    text_plural(info->events), probes ? harmless : "", findings,
	    serious ? "; see: agenttrace report" : "");
}

void cli_warn_of_sandbox(char *const *command)
{
	g_autofree char *name = command_name(command);
	const struct pack *agent = agent_find(name);
	const struct fact *off = agent ? pack_fact(agent, FACT_SANDBOX_OFF) : NULL;

	say("%s sets up a sandbox of its own, which cannot work under `agenttrace run`", name);
	if (off)
		say("hint: switch that off there with: %s", off->words[1]);
	else
		say("hint: switch that off there (Codex: --sandbox danger-full-access)");
}
