/* The profile itself, for other programs. */
#include "learner/export/json.h"

void json_append(GString *out, json_t *value)
{
	g_autofree char *text = json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII);

	g_string_append_printf(out, "%s\n", text);
	json_decref(value);
}

static json_t *json_rule(const struct rule *rule)
{
	g_autofree char *target = rule_target(rule);
	g_autofree char *text = rule_format(rule);
	json_t *object = json_pack("{s:i, s:b, s:s}", "line", rule->line, "deny", rule->deny,
				   "kind", rule_kind_name(rule->kind));

	json_set_bytes(object, "target", target);
	json_set_bytes(object, "text", text);
	return object;
}

static int write_rules(const struct export_model *model, GString *out, struct error *err)
{
	json_t *rules = json_array();

	FOR_EACH_PTR(const struct rule, rule, model->policy->profile->rules)
		json_array_append_new(rules, json_rule(rule));
	json_append(out, json_pack("{s:i, s:o}", "version", PROFILE_VERSION, "rules", rules));
	return 0;
}

const struct format format_json = { .name = "json", .write = write_rules };
