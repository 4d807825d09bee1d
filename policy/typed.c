/* Asking decide() about a rule that a user has typed, with the facts as they are now. */
#include "agenttrace/common/glob.h"
#include "agenttrace/policy/decide.h"
#include "agenttrace/policy/secrets.h"
#include "agenttrace/schema/tmp_owners.h"

static struct decision decide_variable(const struct policy *policy, const char *name)
{
	bool looks_secret = secrets_looks_secret(name, g_getenv(name) ?: "unset");

	return decide(policy, &(struct request){ RULE_ENV, .variable = name,
						 .looks_secret = looks_secret });
}

static struct decision decide_file(const struct policy *policy, const struct rule *wanted)
{
	g_autoptr(TmpOwners) owners = tmp_owners_new(policy->dirs->state, policy->profile->path);
	g_autofree char *path = glob_base(wanted->pattern, NULL);
	/* To write a directory is to write in it. Whether it may be removed is another question. */
	bool replaces = wanted->kind == RULE_WRITE && !g_file_test(path, G_FILE_TEST_IS_DIR);

	return decide(policy,
		      &(struct request){ wanted->kind, path,
					 .write = replaces ? WRITE_NAME : WRITE_ATTRIBUTES,
					 .is_own_tmp = tmp_is_claimed_or_free(owners, path) });
}

struct decision decide_typed_rule(const struct policy *policy, const struct rule *wanted)
{
	struct ip_text address = ip_format(&wanted->network);

	if (wanted->target == TARGET_VARIABLE)
		return decide_variable(policy, wanted->pattern);
	if (wanted->target == TARGET_PATH || wanted->target == TARGET_SOCKET)
		return decide_file(policy, wanted);
	return decide_need(policy, &(struct need){ wanted->kind, NULL,
						   wanted->target == TARGET_HOST ? wanted->pattern
										 : address.text,
						   wanted->port, wanted->is_udp });
}
