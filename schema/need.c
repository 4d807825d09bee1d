#include "agenttrace/schema/need.h"

#include "agenttrace/common/glob.h"

struct rule *need_to_rule(const struct need *need)
{
	struct rule *rule = g_new0(struct rule, 1);

	rule->kind = need->kind;
	if (need->path) {
		rule->target = rule_kind_is_network(need->kind) ? TARGET_SOCKET : TARGET_PATH;
		rule->pattern = glob_quote(need->path);
		return rule;
	}
	rule->target = ip_parse(need->host, &rule->network) ? TARGET_NETWORK : TARGET_HOST;
	rule->bits = rule->target == TARGET_NETWORK ? 128 : 0;
	rule->pattern = g_strdup(need->host);
	rule->port = need->port;
	return rule;
}

char *need_format(const struct need *need)
{
	g_autoptr(Rule) rule = need_is_set(need) ? need_to_rule(need) : NULL;

	return rule ? rule_format(rule) : NULL;
}
