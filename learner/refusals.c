/* A session's refusals, grouped by the rule that would allow them or by what stands in the way. */
#include "agenttrace/common/path.h"
#include "agenttrace/learner/learner.h"
#include "learner/widen.h"

static void refusal_free(void *data)
{
	struct refusal *refusal = data;

	g_free(refusal->example);
	g_free(refusal->rule);
	g_free(refusal->reason);
	g_free(refusal->who);
	g_free(refusal);
}

struct grouping {
	const struct session_info *session;
	struct usage *usage;
	GPtrArray *groups;
	GHashTable *by_key;
	int64_t probes;
	GHashTable *examples; /* use -> what its first refusal did */
};

struct group {
	struct refusal refusal;
	struct tally tally;
};

static void add_to_group(struct grouping *grouping, const char *key, const struct refusal *refusal,
			 const struct tally *tally)
{
	struct group *group = g_hash_table_lookup(grouping->by_key, key);

	if (!group) {
		group = g_new0(struct group, 1);
		group->refusal = (struct refusal){ .example = g_strdup(refusal->example),
						   .rule = g_strdup(refusal->rule),
						   .reason = g_strdup(refusal->reason) };
		g_hash_table_insert(grouping->by_key, g_strdup(key), group);
		g_ptr_array_add(grouping->groups, group);
	}
	group->refusal.has_others |= !streq(group->refusal.example, refusal->example);
	tally_add(&group->tally, tally);
}

/* A deny rule is cited as "PROFILE:LINE: RULE". The profile's directory only makes that longer. */
static const char *without_profile_directory(const char *reason, const char *profile)
{
	if (!profile || !g_str_has_prefix(reason, profile) || reason[strlen(profile)] != ':')
		return reason;
	return reason + (path_name(profile) - profile);
}

static void read_refusal(const struct event *event, void *data)
{
	struct grouping *grouping = data;

	if (event->flags & EVENT_PROBE) {
		grouping->probes++;
		return;
	}

	g_autofree char *example = event_describe(&grouping->session->dirs, event);
	const struct use *use = usage_add_refusal(grouping->usage, event);

	grouping->usage->saw_sandbox |= event->flags & EVENT_SANDBOX;
	if (use) {
		if (!g_hash_table_contains(grouping->examples, use))
			g_hash_table_insert(grouping->examples, (void *)use,
					    g_steal_pointer(&example));
		return;
	}

	const char *reason = event->reason ?: "no rule can allow it";
	const char *brief = without_profile_directory(reason, grouping->session->profile);

	add_to_group(grouping, reason,
		     &(struct refusal){ .example = example, .reason = (char *)brief },
		     &(struct tally){ 1, { event->name } });
}

static void group_by_rule(struct grouping *grouping, struct widener *widener, const struct use *use)
{
	for (enum rule_kind need = 0; need < RULE_ENV; need++) {
		if (!(use->needs & 1U << need))
			continue;

		struct widened widened = widen_refused(widener, use, need);
		g_autofree char *target = widened_target(widener, use, &widened);
		g_autofree char *rule = rule_line(widened.kind, false, target);

		add_to_group(
			grouping, rule,
			&(struct refusal){ .example = g_hash_table_lookup(grouping->examples, use),
					   .rule = rule,
					   .reason = (char *)widened.left_out },
			&use->tallies[need]);
		g_free(widened.glob);
	}
}

/* A record can be read where its profile is gone, or was never. The guards hold without one. */
static void group_uses(struct grouping *grouping)
{
	const struct session_info *session = grouping->session;
	g_autoptr(Profile) profile = NULL;
	struct error ignored;

	if (!session->profile || profile_load(session->profile, &profile, &ignored) < 0)
		profile_parse("/dev/null", "version 2", &profile, &ignored);

	g_autoptr(Policy) policy = policy_new(profile, &session->dirs);
	g_autoptr(Widener) widener = widener_new(session, grouping->usage, policy);

	FOR_EACH_PTR(const struct use, use, grouping->usage->uses)
		group_by_rule(grouping, widener, use);
}

/* A group has a reason if no rule can allow it, or only a sensitive one. Those come first. */
static int compare_groups(const void *first, const void *second)
{
	const struct refusal *a = *(struct refusal *const *)first,
			     *b = *(struct refusal *const *)second;

	return !a->reason - !b->reason;
}

int refusals_read(struct record *record, struct refusals *ret, struct error *err)
{
	const struct session_info *session = record_info(record);
	g_autoptr(Usage) usage = usage_new();
	g_autoptr(GHashTable) by_key = string_table_new(NULL);
	g_autoptr(GHashTable) examples = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(refusal_free);
	struct grouping grouping = { session, usage, groups, by_key, 0, examples };
	int r = record_each_refusal(record, read_refusal, &grouping, err);

	if (r < 0)
		return r;

	if (usage->uses->len)
		group_uses(&grouping);
	*ret = (struct refusals){ g_ptr_array_ref(groups), .probes = grouping.probes,
				  .saw_sandbox = usage->saw_sandbox };
	FOR_EACH_PTR(struct group, group, groups) {
		group->refusal.calls = group->tally.calls;
		group->refusal.who = tally_format(&group->tally);
		memcpy(group->refusal.programs, group->tally.programs,
		       sizeof(group->tally.programs));
		ret->calls += group->tally.calls;
	}
	g_ptr_array_sort(groups, compare_groups);
	return 0;
}

void refusals_clear(struct refusals *refusals)
{
	g_clear_pointer(&refusals->groups, g_ptr_array_unref);
}

char *refusal_advice(const struct refusal *refusal)
{
	if (!refusal->rule)
		return g_strdup(refusal->reason);
	if (refusal->reason)
		return g_strdup_printf("rule: %s  # %s", refusal->rule, refusal->reason);
	return g_strconcat("rule: ", refusal->rule, NULL);
}
