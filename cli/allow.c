#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"
#include "cli/cli.h"

static char *profile_name;
static char *project;
static char *session;
static gboolean yes;

static const GOptionEntry options[] = {
	OPTION_PROFILE(&profile_name),
	OPTION_PROJECT(&project),
	OPTION_TEXT("session", 's', &session, "SESSION",
		    "Take the refusals of this one, not the newest"),
	OPTION_FLAG("yes", 'y', &yes, "Accept all but the sensitive ones"),
	{ 0 },
};

static bool choose(const struct offer *offer, void *offers)
{
	++*(int *)offers;
	if (yes && offer->caution)
		say("not added, as it needs a choice of its own: %s (%s)", offer->rule,
		    offer->caution);
	if (yes)
		return !offer->caution;
	say("%s  (%s)", offer->rule, offer->who);
	if (offer->caution)
		say("careful, %s", offer->caution);
	return cli_confirm("Add this rule?");
}

static void tell_added(const GPtrArray *added, const char *path)
{
	g_autofree char *shown = cli_brief(path);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

	FOR_EACH_PTR(const struct rule, rule, added)
		g_ptr_array_add(lines, rule_format(rule));
	if (!added->len)
		say("added nothing to %s", shown);
	else
		say("added %u rule%s to %s:", added->len, text_plural(added->len), shown);
	cli_say_some(lines, lines->len, "");
}

static int allow_from_session(void)
{
	g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
	g_autoptr(Record) record = NULL;
	struct error err;
	int offers = 0;

	if (cli_open_record(session, &record, &err) < 0)
		return cli_fail(&err);

	const struct session_info *info = record_info(record);
	g_autofree char *path = profile_name ? profile_path(profile_name) : g_strdup(info->profile);

	if (path && allow_refusals(record, path, choose, &offers, added, &err) < 0)
		return cli_fail(&err);
	if (offers)
		tell_added(added, path);
	else
		say("session %s has no refusal that a new rule would cure", info->id);
	return 0;
}

static int allow_one(char **operands)
{
	g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
	AUTO_DIRS struct dirs dirs = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_autoptr(Rule) rule = NULL;
	g_autofree char *path = NULL;
	const char *caution;
	struct error err;

	if (dirs_find(project, &dirs, &err) < 0 ||
	    cli_read_request(&dirs, operands, true, &rule, &err) < 0 ||
	    cli_find_profile(profile_name, NULL, &path, &err) < 0 ||
	    cli_load_profile(path, NULL, &profile, &err) < 0 ||
	    allow_rule(&dirs, profile, rule, added, &caution, &err) < 0)
		return cli_fail(&err);
	tell_added(added, path);
	if (caution)
		say("careful, %s", caution);
	return 0;
}

static int run(char **operands)
{
	if (operands[0] && !operands[1])
		return cli_usage(
			"give an operation and its target, or neither to go through the refusals");
	return operands[0] ? allow_one(operands) : allow_from_session();
}

const struct command command_allow = {
	.name = "allow",
	.operands = "[OP TARGET]",
	.summary = "Add rules for the newest session's refusals, or add one rule",
	.examples = "  agenttrace allow\n"
		    "  agenttrace allow --yes\n"
		    "  agenttrace allow -p claude connect github.com:443",
	.options = options,
	.run = run,
	.most_operands = 2,
};
