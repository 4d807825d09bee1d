/* The refusals, each with its cure. */
#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"
#include "forensics/report/parts.h"

/* What -p takes for the session's profile. */
static char *profile_word(const struct session_info *session)
{
	g_autofree char *name = g_path_get_basename(session->profile);
	g_autofree char *usual = g_build_filename(session->dirs.config, "profiles", name, NULL);

	if (!streq(usual, session->profile) || !g_str_has_suffix(name, ".profile"))
		return text_shell_word(session->profile);
	name[strlen(name) - strlen(".profile")] = '\0';
	return text_shell_word(name);
}

/* The command that adds @line, or NULL. */
static char *command_for(const struct session_info *session, const char *line)
{
	g_autoptr(Rule) rule = NULL;

	if (!line || !session->profile || rule_parse(line, &rule, &(struct error){ 0 }) < 0)
		return NULL;

	g_autofree char *profile = profile_word(session);
	g_autofree char *target = rule_target(rule);
	g_autofree char *printable = text_printable(target);
	g_autofree char *word = text_shell_word(target);

	/* Such a name cannot be copied from a screen. */
	if (!streq(target, printable))
		return g_strdup("agenttrace allow");
	return g_strdup_printf("agenttrace allow -p %s %.*s %s", profile, (int)strcspn(line, " "),
			       line, word);
}

int report_add_refusals(struct report *report, struct error *err)
{
	AUTO_REFUSALS struct refusals refusals = { 0 };
	int r = refusals_read(report->record, &refusals, err);

	if (r < 0)
		return r;

	json_t *list = json_array();

	FOR_EACH_PTR(const struct refusal, refusal, refusals.groups) {
		g_autofree char *command = command_for(report->session, refusal->rule);

		json_array_append_new(list, json_pack("{so sb sI so so so so}", "example",
						      json_bytes(refusal->example), "others",
						      refusal->has_others, "calls",
						      (json_int_t)refusal->calls, "programs",
						      json_words((char *const *)refusal->programs),
						      "rule", json_bytes(refusal->rule), "reason",
						      json_bytes(refusal->reason), "command",
						      json_bytes(command)));
	}
	json_object_set_new(report->json, "refusals", list);
	json_object_set_new(report->json, "harmless_probes", json_integer(refusals.probes));
	return 0;
}
