#include <inttypes.h>

#include "agenttrace/common/text.h"
#include "agenttrace/policy/agents.h"
#include "agenttrace/policy/credentials.h"
#include "agenttrace/schema/findings.h"
#include "cli/cli.h"

enum {
	MOST_NAMED = 30,
	MOST_IN_A_FOLDER = 4,
};

int cli_trace(const struct trace_options *options, struct trace_outcome *outcome,
	      struct record **ret)
{
	struct error err;
	struct trace_options with_room = *options;

	*outcome = (struct trace_outcome){ 0 };
	if (cli_budget_room(&with_room.room, &err) < 0)
		return cli_fail(&err);

	int status = trace_command(&with_room, outcome, &err);
	g_autofree char *path = g_steal_pointer(&outcome->record);

	if (status)
		error_print(&err);
	if (status == EXIT_TROUBLE || !path)
		return status;
	return record_open(path, ret, &err) < 0 ? cli_fail(&err) : status;
}

struct naming {
	GHashTable *folders; /* how many have been named in each */
	int named, left_out;
};

/*
 * These hold outside the sandbox, so the user must hear of them without opening the report. Many in
 * one folder must not push out the rest.
 */
static void name_what_lasts(const struct finding_row *finding, void *data)
{
	struct naming *naming = data;
	bool is_late = streq(finding->no_stack, FOUND_AT_THE_END);

	if (!is_late && !streq(finding->rule, finding_rules[FINDING_SETTING].id))
		return;

	g_autofree char *path = g_strndup(finding->summary, strcspn(finding->summary, " "));
	char *folder = strchr(path, '/') ? g_path_get_dirname(path) : g_strdup(finding->summary);
	int count = GPOINTER_TO_INT(g_hash_table_lookup(naming->folders, folder)) + 1;

	g_hash_table_insert(naming->folders, folder, GINT_TO_POINTER(count));
	if (count <= MOST_IN_A_FOLDER && naming->named++ < MOST_NAMED)
		say("%s", finding->summary);
	else
		naming->left_out++;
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

	g_autoptr(GHashTable) folders = string_table_new(NULL);
	struct naming naming = { folders };

	record_each_finding(record, &(struct finding_visitor){ name_what_lasts }, &naming,
			    &(struct error){ 0 });
	if (naming.left_out)
		say("and %d more; see: agenttrace report", naming.left_out);
	cli_budget_report(record);

	g_autofree char *findings = findings_format_counts(info->findings);
	bool serious = info->findings[SEVERITY_HIGH] || info->findings[SEVERITY_MEDIUM];
	g_autofree char *harmless = g_strdup_printf("%" PRId64 " harmless probe%s turned away, ",
						    probes, text_plural(probes));

	say("session %s: %" PRId64 " event%s, %s%s%s", info->id, info->events,
	    text_plural(info->events), probes ? harmless : "", findings,
	    serious ? "; see: agenttrace report" : "");
}

void cli_say_withheld(const struct policy *policy, const char *verb)
{
	g_auto(GStrv) names = policy_withheld_variables(policy, environ);
	g_autoptr(GString) list = g_string_new(NULL);

	for (char **name = names; *name; name++)
		if (!credentials_stand_in_for(policy, *name))
			g_string_append_printf(list, "%s%s", list->len ? ", " : "", *name);
	if (list->len)
		say("%s without an env rule: %s", verb, list->str);
	FOR_EACH_PTR(const struct rule, rule, policy->credentials)
		if (!strchr(rule->source, '/') && !g_getenv(rule->source))
			say("%s is not set, so there is no credential for %s", rule->source,
			    rule->pattern);
}

void cli_warn_of_no_project(const struct dirs *dirs)
{
	if (!dirs->project)
		say("this folder is too wide to be $PROJECT, so those rules grant nothing; "
		    "start in a project, or give --project");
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
