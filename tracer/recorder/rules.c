#include "tracer/recorder/rules.h"

struct rules *rules_new(const struct dirs *dirs, const struct sensitive_set *sensitive,
			const char *profile, const char *agent)
{
	struct rules *rules = g_new0(struct rules, 1);

	*rules = (struct rules){
		dirs,
		sensitive,
		profile,
		agent,
		.hosts = string_table_new(NULL),
		.downloads = string_table_new(NULL),
		.stdin_programs = string_table_new(NULL),
		.refused = string_table_new(g_free),
	};
	return rules;
}

void rules_free(struct rules *rules)
{
	g_hash_table_unref(rules->refused);
	g_hash_table_unref(rules->stdin_programs);
	g_hash_table_unref(rules->downloads);
	g_hash_table_unref(rules->hosts);
	g_free(rules->secret);
	g_free(rules);
}

GPtrArray *rules_check(const struct rules *rules, const struct event *event,
		       const struct facts *facts)
{
	struct check check = { rules, facts, event };
	enum op op = event->op;

	if (op == OP_EXEC && !was_futile(event))
		check_exec(&check);
	if (op == OP_CONNECT || op == OP_DNS)
		check_network(&check);
	if (facts->stray)
		check_stray(&check);
	if (event->path)
		check_files(&check);
	if (facts->relation != RELATION_NONE)
		check_processes(&check);
	check_downloads(&check);
	check_evasion(&check);
	g_clear_pointer(&check.texts, g_ptr_array_unref);
	return check.findings;
}

void rules_remember(struct rules *rules, const struct event *event, const struct facts *facts,
		    const GPtrArray *findings)
{
	for (guint i = 0; findings && i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		if (finding->kind == FINDING_SECRET_READ && finding->severity >= SEVERITY_MEDIUM &&
		    event_succeeded(event)) {
			g_free(rules->secret);
			rules->secret = dirs_abbreviate(rules->dirs, event->path);
			rules->secret_seq = event->seq;
		}
	}
	remember_hosts(rules, event, facts);
	remember_downloads(rules, event, facts);
	remember_refusals(rules, event, facts);
}
