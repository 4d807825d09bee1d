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

static void add_pack_rule(json_t *rules, GHashTable *seen, const struct rule *rule)
{
	if (!rule->pack || rule->deny || !g_hash_table_add(seen, (void *)rule))
		return;

	json_t *object = json_rule(rule);

	json_object_set_new(object, "pack", json_string(rule->pack));
	json_array_append_new(rules, object);
}

static json_t *json_pack_rules(const struct policy *policy)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	json_t *rules = json_array();

	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		add_pack_rule(rules, seen, binding->rule);
	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		add_pack_rule(rules, seen, rule);
	return rules;
}

static int write_rules(const struct export_model *model, struct mount_list *mounts, GString *out,
		       struct error *err)
{
	json_t *rules = json_array();

	FOR_EACH_PTR(const struct rule, rule, model->policy->profile->rules)
		json_array_append_new(rules, json_rule(rule));
	json_append(out, json_pack("{s:i, s:o, s:o}", "version", model->policy->profile->version,
				   "rules", rules, "from_packs", json_pack_rules(model->policy)));
	return 0;
}

const struct format format_json = { .name = "json", .write = write_rules };
