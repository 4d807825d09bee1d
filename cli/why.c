#include <stdio.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/text.h"
#include "cli/cli.h"

static char *given_profile;
static char *project;

static const GOptionEntry options[] = {
	OPTION_PROFILE(&given_profile),
	OPTION_PROJECT(&project),
	{ 0 },
};

static struct decision explain(const struct policy *policy, const struct rule *wanted,
			       const char *typed, char **ret_other)
{
	g_autofree char *path = wanted->kind <= RULE_EXEC ? glob_base(wanted->pattern, NULL) : NULL;
	struct decision decision;

	/* @wanted has its symlinks resolved, but whose link in /proc a path takes is judged too. */
	if (path &&
	    trace_explain(policy, wanted->kind, g_str_has_prefix(typed, "/proc/") ? typed : path,
			  &decision, ret_other))
		return decision;
	return decide_typed_rule(policy, wanted);
}

static char *give_reason(const struct policy *policy, struct decision decision, const char *other)
{
	g_autofree char *rule = decision.rule || decision.veto
					? policy_describe(policy, decision.rule ?: decision.veto)
					: NULL;

	if (decision.veto)
		return g_strdup_printf(
			"%s; only a rule that names it gets past a guard, and there is no rule in %s that does",
			rule, policy->profile->path);
	if (rule)
		return g_strconcat(rule,
				   decision.masked ? "; as a copy with its secrets masked" : "",
				   decision.loopback_only ? "; for this machine only" : "", NULL);
	if (decision.guard)
		return g_strdup(decision.guard);
	if (decision.allowed)
		return g_strdup("it needs no rule");
	return g_strdup_printf("no rule in %s covers %s%s", policy->profile->path, other ?: "it",
			       other ? ", which it needs to start" : "");
}

static int run(char **operands)
{
	AUTO_DIRS struct dirs dirs = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_autoptr(Rule) wanted = NULL;
	g_autofree char *path = NULL;
	struct error err;

	if (!operands[0] || !operands[1])
		return cli_usage(
			"give an operation and its target, as in: agenttrace why read ~/notes");
	if (streq(operands[0], "use"))
		return cli_usage(
			"a pack is no request; see what it allows with: agenttrace packs NAME");
	if (streq(operands[0], "credential"))
		return cli_usage(
			"a credential is no request; ask about its host, with: agenttrace why connect HOST:PORT");
	if (dirs_find(project, &dirs, &err) < 0 ||
	    cli_read_request(&dirs, operands, false, &wanted, &err) < 0 ||
	    cli_find_profile(given_profile, NULL, &path, &err) < 0 ||
	    cli_load_profile(path, &dirs, NULL, &profile, &err) < 0)
		return cli_fail(&err);

	g_autoptr(Policy) policy = policy_new(profile, &dirs);
	g_autofree char *other = NULL;
	struct decision decision = explain(policy, wanted, operands[1], &other);
	g_autofree char *request = rule_format(wanted);
	bool is_plain_variable = wanted->kind == RULE_ENV && decision.allowed && !decision.rule;
	g_autofree char *reason = is_plain_variable ? g_strdup("it does not look like a secret")
						    : give_reason(policy, decision, other);
	g_autofree char *printable = text_printable(reason);

	printf("%s: %s\n  %s\n", decision.allowed ? "allowed" : "refused", request, printable);
	return !decision.allowed;
}

const struct command command_why = {
	.name = "why",
	.operands = "OP TARGET",
	.summary = "Say whether a profile allows something, and by which rule",
	.examples = "  agenttrace why read ~/.gitconfig\n"
		    "  agenttrace why -p claude exec curl\n"
		    "  agenttrace why connect github.com:443",
	.options = options,
	.run = run,
	.most_operands = 2,
};
