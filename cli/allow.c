#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/tracer/doctor.h"
#include "cli/cli.h"

static char *given_profile;
static char *project;
static char *session;
static gboolean yes;
static gboolean here;

static const GOptionEntry options[] = {
	OPTION_PROFILE(&given_profile),
	OPTION_PROJECT(&project),
	OPTION_TEXT("session", 's', &session, "SESSION",
		    "Take the refusals of this one, not the newest"),
	OPTION_FLAG("yes", 'y', &yes, "Accept all but the sensitive ones"),
	OPTION_FLAG("here", 0, &here, "Keep the rules to this project"),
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

static void tell_running_sessions(const GPtrArray *added, const char *path)
{
	int count = added->len ? live_grant_to_all(path, added) : 0;

	if (count)
		say("that holds from now on in %d running session%s", count, text_plural(count));
	FOR_EACH_PTR(const struct rule, rule, added) {
		g_autofree char *line = rule_format(rule);
		const char *fixed = live_fixed_at_start(rule);

		if (count && fixed)
			say("but restart the session for \"%s\": %s are fixed at its start", line,
			    fixed);
	}
}

static void tell_added(const GPtrArray *added, const char *path, bool was_typed)
{
	g_autofree char *shown = cli_brief(path);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

	FOR_EACH_PTR(const struct rule, rule, added)
		g_ptr_array_add(lines, rule_format(rule));
	if (!added->len)
		say("added nothing to %s%s", shown, was_typed ? ", which has that already" : "");
	else
		say("added %u rule%s to %s:", added->len, text_plural(added->len), shown);
	cli_say_some(lines, lines->len, "");
	tell_running_sessions(added, path);
}

/* The refusal that the user has just been told of may still be on its way to the record. */
static int open_up_to_date(struct record **ret, struct error *err)
{
	g_autoptr(Record) first = NULL;
	int r = cli_open_record(session, &first, err);

	if (r < 0 || !record_info(first)->running) {
		*ret = g_steal_pointer(&first);
		return r;
	}
	g_usleep(RECORD_LAG_MICROSECONDS);
	return record_open(record_path(first), ret, err);
}

static int allow_from_session(void)
{
	g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
	g_autoptr(Record) record = NULL;
	struct error err;
	int offers = 0;

	if (open_up_to_date(&record, &err) < 0)
		return cli_fail(&err);

	const struct session_info *info = record_info(record);
	g_autofree char *path =
		given_profile ? profile_path(given_profile) : g_strdup(info->profile);
	g_autoptr(Profile) profile = NULL;

	if (path &&
	    (cli_load_profile(path, &info->dirs, NULL, &profile, &err) < 0 ||
	     allow_refusals(record, &(struct allowing){ path, here, false, choose, &offers, added },
			    &err) < 0))
		return cli_fail(&err);
	if (offers)
		tell_added(added, path, false);
	else
		say("session %s has no refusal that a new rule would cure", info->id);
	return 0;
}

static int read_rule(const struct dirs *dirs, char **operands, struct rule **ret, struct error *err)
{
	g_autofree char *rest = g_strjoinv(" ", operands + 1);

	return streq(*operands, "limit") ? rule_new(RULE_LIMIT, false, rest, ret, err)
					 : cli_read_request(dirs, operands, true, ret, err);
}

static void warn_if_limits_fail(void)
{
	struct check check = { 0 };

	doctor_check_limits(&check);
	if (check.health != HEALTH_GOOD)
		say("careful, `run` will not start with that on this machine: %s; see: agenttrace doctor",
		    check.found);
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

	if (dirs_find(project, &dirs, &err) < 0 || read_rule(&dirs, operands, &rule, &err) < 0 ||
	    cli_find_profile(given_profile, NULL, &path, &err) < 0 ||
	    cli_load_profile(path, &dirs, NULL, &profile, &err) < 0 ||
	    allow_rule(&dirs, rule, &(struct allowing){ path, here, .added = added }, &caution,
		       &err) < 0)
		return cli_fail(&err);
	tell_added(added, path, true);
	if (caution)
		say("careful, %s", caution);
	if (rule->kind == RULE_LIMIT)
		warn_if_limits_fail();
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
		    "  agenttrace allow -p claude connect github.com:443\n"
		    "  agenttrace allow -p claude --here write ~/code/lib\n"
		    "  agenttrace allow -p claude use rust\n"
		    "  agenttrace allow -p claude limit memory 8G\n"
		    "  agenttrace allow -p claude credential GH_TOKEN api.github.com:443",
	.options = options,
	.run = run,
	.most_operands = 3,
};
