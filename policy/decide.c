/* What a bound profile says about a path, a peer, a host name or a variable. */
#include <fnmatch.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/policy.h"
#include "agenttrace/policy/secrets.h"
#include "policy/tmp_owners.h"

bool rule_governs(const struct rule *rule, enum rule_kind access)
{
	if (rule->kind == access)
		return true;
	if (rule->kind > RULE_EXEC || access > RULE_EXEC)
		return false;
	/* Writing and running imply reading, which implies listing; denials run the other way. */
	if (rule->deny)
		return rule->kind == RULE_READ;
	return rule->kind != RULE_LIST && (access == RULE_READ || access == RULE_LIST);
}

static void apply_rule(struct decision *decision, const struct rule *rule)
{
	if (!decision->rule || decision->allowed)
		*decision = (struct decision){ !rule->deny, rule };
}

struct query {
	const struct policy *policy;
	enum rule_kind access;
	const char *path;
	struct decision decision;
	bool whole_tree;
};

/* Of the shared directory itself, the names can be seen, as they can by every user. */
static bool is_in_scratch(const struct query *query)
{
	g_autofree char *entry = dirs_scratch_entry(query->path);

	if (!entry)
		return query->access == RULE_LIST && !query->whole_tree;

	int held = claims_hold(query->policy->claims, entry, -1);

	return held > 0 || held == -ENOENT;
}

static bool applies(const struct binding *binding, const struct query *query)
{
	const char *home = query->policy->dirs->home;

	if (!rule_governs(binding->rule, query->access))
		return false;
	if (query->whole_tree && !binding->rule->deny && !glob_is_tree(binding->glob))
		return false;
	/* It decides only where no other rule does, as more must be checked when it does. */
	if (binding->is_scratch && (query->decision.rule || !is_in_scratch(query)))
		return false;
	return !binding->spares_home || !(path_is_within(query->path, home) ||
					  (query->whole_tree && path_is_within(home, query->path)));
}

static void apply_binding(const void *value, void *data)
{
	const struct binding *binding = value;
	struct query *query = data;

	if (applies(binding, query))
		apply_rule(&query->decision, binding->rule);
}

static void apply_denials_in_any_case(struct query *query)
{
	g_autofree char *path = g_ascii_strdown(query->path, -1);

	FOR_EACH_PTR(const struct binding, denial, query->policy->denials) {
		g_autofree char *glob = g_ascii_strdown(denial->tree ?: denial->glob, -1);

		if (glob_match(glob, path))
			apply_binding(denial, query);
	}
}

static struct decision decide(struct query *query)
{
	glob_index_match(query->policy->index, query->path, apply_binding, query);
	if (query->policy->ignores_case)
		apply_denials_in_any_case(query);
	return query->decision;
}

static struct decision decide_abstract(const struct policy *policy, enum rule_kind access,
				       const char *name)
{
	struct decision decision = { 0 };
	g_autofree char *path = g_strconcat("/", name, NULL);

	FOR_EACH_PTR(const struct rule, rule, policy->pathless) {
		g_autofree char *glob = g_strconcat("/", rule->pattern, NULL);

		if (rule->kind == access && rule->target == TARGET_SOCKET && glob_match(glob, path))
			apply_rule(&decision, rule);
	}
	return decision;
}

struct decision policy_path(const struct policy *policy, enum rule_kind access, const char *path)
{
	if (*path == '@')
		return decide_abstract(policy, access, path);
	return decide(&(struct query){ policy, access, path });
}

bool policy_allows_tree(const struct policy *policy, enum rule_kind access, const char *directory)
{
	if (!decide(&(struct query){ policy, access, directory, .whole_tree = true }).allowed)
		return false;
	FOR_EACH_PTR(const struct binding, denial, policy->denials)
		if (rule_governs(denial->rule, access) &&
		    glob_reaches_below(denial->glob, directory))
			return false;
	return true;
}

struct decision policy_make_directory(const struct policy *policy, const char *path)
{
	struct decision decision = policy_path(policy, RULE_WRITE, path);

	if (decision.rule)
		return decision;
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (!binding->rule->deny && binding->rule->kind == RULE_WRITE &&
		    path_is_within(binding->base, path))
			return (struct decision){ true, binding->rule };
	return decision;
}

struct decision policy_move(const struct policy *policy, const char *path)
{
	struct decision decision = policy_path(policy, RULE_WRITE, path);
	g_autofree char *lower = policy->ignores_case ? g_ascii_strdown(path, -1) : NULL;
	const struct rule *pin =
		decision.allowed ? g_hash_table_lookup(policy->pinned, lower ?: path) : NULL;

	return pin ? (struct decision){ false, pin } : decision;
}

struct decision policy_place_link(const struct policy *policy, const char *path)
{
	struct decision decision = policy_move(policy, path);
	g_autofree char *as_directory = g_strconcat("/", path_name(path), "/", NULL);

	FOR_EACH_PTR(const struct binding, denial, policy->denials) {
		if (!decision.allowed || denial->rule->kind != RULE_WRITE ||
		    !glob_reaches_below(denial->glob, path))
			continue;

		/*
		 * Two stars right after the project reach below every link, and most are harmless.
		 */
		const char *deep = strstr(denial->rule->pattern, "/**/");
		bool is_wide = deep && deep == strchr(denial->rule->pattern, '/');

		if (!is_wide || strstr(deep, as_directory))
			return (struct decision){ false, denial->rule };
	}
	return decision;
}

static bool name_matches(const struct rule *rule, const char *name)
{
	return fnmatch(rule->pattern, name, 0) == 0;
}

static bool peer_matches(const struct rule *rule, const struct peer *peer)
{
	/* Whoever owns a matching name chooses its address, so a wildcard must not lead inward. */
	bool wildcard_reaches = rule->deny || rule->kind == RULE_LISTEN ||
				(ip_is_public(&peer->ip) && !peer->is_this_machine);

	if (rule->port >= 0 && rule->port != peer->port)
		return false;
	if (rule->target == TARGET_ANY_HOST)
		return wildcard_reaches;
	if (rule->target == TARGET_NETWORK)
		return ip_in_network(&peer->ip, &rule->network, rule->bits) ||
		       (ip_is_any(&peer->ip) && ip_is_any(&rule->network));
	if (rule->target != TARGET_HOST || (strchr(rule->pattern, '*') && !wildcard_reaches))
		return false;
	if (streq(rule->pattern, "localhost"))
		return ip_is_loopback(&peer->ip);
	for (const char *const *name = peer->names; name && *name; name++)
		if (name_matches(rule, *name))
			return true;
	return false;
}

static void apply_peer_rules(struct decision *decision, const GPtrArray *rules, enum rule_kind kind,
			     const struct peer *peer)
{
	for (guint i = 0; rules && i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];

		if (rule->kind == kind && peer_matches(rule, peer))
			apply_rule(decision, rule);
	}
}

struct decision policy_peer(const struct policy *policy, enum rule_kind kind,
			    const struct peer *peer)
{
	struct decision decision = { 0 };

	for (const char *const *name = peer->names; name && *name; name++)
		apply_peer_rules(&decision, g_hash_table_lookup(policy->hosts, *name), kind, peer);
	apply_peer_rules(&decision, policy->other_peers, kind, peer);
	return decision;
}

struct decision policy_host(const struct policy *policy, const char *name)
{
	struct decision decision = { 0 };

	FOR_EACH_PTR(const struct rule, rule, policy->pathless) {
		if (rule->kind != RULE_CONNECT || (rule->deny && rule->port >= 0))
			continue;
		if (rule->target == TARGET_ANY_HOST ||
		    (rule->target == TARGET_HOST && name_matches(rule, name)))
			apply_rule(&decision, rule);
	}
	return decision;
}

struct decision policy_variable(const struct policy *policy, const char *name, bool looks_secret)
{
	struct decision decision = { 0 };

	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		if (rule->kind == RULE_ENV && name_matches(rule, name))
			apply_rule(&decision, rule);
	if (!decision.rule)
		decision.allowed = !looks_secret;
	return decision;
}

static struct decision decide_endpoint(const struct policy *policy, const struct rule *wanted)
{
	struct peer peer = { wanted->network, wanted->port,
			     (const char *[]){ wanted->pattern, NULL } };

	if (wanted->target == TARGET_HOST && wanted->port < 0)
		return policy_host(policy, wanted->pattern);
	if (wanted->target == TARGET_HOST)
		ip_parse(streq(wanted->pattern, "localhost") ? "127.0.0.1" : "192.0.2.1", &peer.ip);
	return policy_peer(policy, wanted->kind, &peer);
}

struct decision policy_request(const struct policy *policy, const struct rule *wanted)
{
	if (wanted->target == TARGET_VARIABLE) {
		g_autofree char *entry =
			g_strconcat(wanted->pattern, "=", g_getenv(wanted->pattern), NULL);
		g_auto(GStrv) secret = secrets_in_environment((char *[]){ entry, NULL });

		return policy_variable(policy, wanted->pattern, *secret);
	}
	if (wanted->target != TARGET_PATH && wanted->target != TARGET_SOCKET)
		return decide_endpoint(policy, wanted);

	g_autofree char *path = glob_base(wanted->pattern, NULL);

	if (wanted->kind != RULE_WRITE || g_file_test(path, G_FILE_TEST_IS_DIR))
		return policy_path(policy, wanted->kind, path);
	return policy_move(policy, path);
}

char **policy_withheld_variables(const struct policy *policy, char *const *environment)
{
	g_auto(GStrv) secret = secrets_in_environment(environment);
	g_autoptr(GStrvBuilder) withheld = g_strv_builder_new();

	for (; *environment; environment++) {
		g_autofree char *name = g_strndup(*environment, strcspn(*environment, "="));

		if (!policy_variable(policy, name,
				     g_strv_contains((const char *const *)secret, name))
			     .allowed)
			g_strv_builder_add(withheld, name);
	}
	return g_strv_builder_end(withheld);
}

char *policy_describe(const struct policy *policy, const struct rule *rule)
{
	if (rule->reason)
		return g_strdup(rule->reason);

	g_autofree char *line = rule_format(rule);

	if (!rule->line)
		return g_strconcat("for this session: ", line, NULL);
	return g_strdup_printf("%s:%d: %s", policy->profile->path, rule->line, line);
}
