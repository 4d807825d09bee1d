/* Any profile is rejected or read, and what was read is written back as the same rules. */
#include "agenttrace/schema/profile.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text =
		g_strdup_printf("version 1\n%.*s", (int)size, size ? (const char *)data : "");
	g_autoptr(Profile) profile = NULL;
	struct error err;

	if (profile_parse("/p", text, &profile, &err) < 0)
		return 0;
	FOR_EACH_PTR(const struct rule, rule, profile->rules) {
		g_autofree char *line = rule_format(rule);
		g_autoptr(Rule) again = NULL;

		REQUIRE(g_utf8_validate(line, -1, NULL) && rule_parse(line, &again, &err) == 0);
		REQUIRE(again->kind == rule->kind && again->deny == rule->deny &&
			again->target == rule->target && again->port == rule->port &&
			streq(again->pattern, rule->pattern));
	}
	return 0;
}
