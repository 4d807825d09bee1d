#include <stdio.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/text.h"
#include "cli/cli.h"

static char *profile_name;
static char *project;

static const GOptionEntry options[] = {
	OPTION_PROFILE(&profile_name),
	OPTION_PROJECT(&project),
	{ 0 },
};

static struct decision decide(const struct policy *policy, struct rule *wanted)
{
	struct decision decision = policy_request(policy, wanted);
	g_autofree char *path =
		wanted->target == TARGET_PATH ? glob_base(wanted->pattern, NULL) : NULL;
	g_autofree char *original =
		wanted->kind == RULE_EXEC ? trace_find_denied_original(policy, path) : NULL;

	if (wanted->kind == RULE_READ && g_file_test(path, G_FILE_TEST_IS_DIR))
		return policy_path(policy, RULE_LIST, path);
	return original ? policy_path(policy, RULE_EXEC, original) : decision;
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
	if (dirs_find(project, &dirs, &err) < 0 ||
	    cli_read_request(&dirs, operands, false, &wanted, &err) < 0 ||
	    cli_find_profile(profile_name, NULL, &path, &err) < 0 ||
	    cli_load_profile(path, NULL, &profile, &err) < 0)
		return cli_fail(&err);

	g_autoptr(Policy) policy = policy_new(profile, &dirs);
	struct decision decision = decide(policy, wanted);
	g_autofree char *request = rule_format(wanted);
	g_autofree char *reason = decision.rule ? policy_describe(policy, decision.rule)
				  : decision.allowed
					  ? g_strdup("it does not look like a secret")
					  : g_strconcat("no rule in ", path, " covers it", NULL);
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
