#include "agenttrace/policy/decide.h"

#include <fnmatch.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "policy/guards.h"

/* A deny wins over every rule that allows, whatever their order. */
static void apply_rule(struct decision *decision, const struct rule *rule)
{
	if (!decision->rule || decision->allowed)
		*decision = (struct decision){ !rule->deny, rule };
}

struct query {
	const struct policy *policy;
	const struct request *request;
	struct decision decision;
	struct guards guards;
	const struct rule *veto;
};

static bool is_in_scratch(const struct binding *binding, const struct request *request)
{
	/* Every user of the machine can list /tmp itself. */
	if (streq(request->path, binding->base))
		return request->kind == RULE_LIST && !request->whole_tree;
	return request->is_own_tmp;
}

static bool applies(const struct binding *binding, const struct query *query)
{
	const struct request *request = query->request;
	const char *home = query->policy->dirs->home;

	if (!rule_governs(binding->rule, request->kind))
		return false;
	if (binding->rule->save_steps &&
	    !(binding->rule->save_steps & SAVE_BIT(request->save_step)) &&
	    request->save_step != SAVE_MODE)
		return false;
	if (request->whole_tree && !binding->rule->deny && !glob_is_tree(binding->glob))
		return false;
	if (binding->rule->masks && (request->is_unshared || request->whole_tree))
		return false;
	/* An ordinary rule that allows is the better answer, as it depends on no claim. */
	if (binding->is_scratch && (query->decision.rule || !is_in_scratch(binding, request)))
		return false;
	return !binding->spares_home ||
	       !(path_is_within(request->path, home) ||
		 (request->whole_tree && path_is_within(home, request->path)));
}

static void apply_binding(const void *value, void *data)
{
	const struct binding *binding = value;
	struct query *query = data;
	struct decision *decision = &query->decision;
	bool masked = binding->rule->masks && query->request->kind == RULE_READ;

	if (!applies(binding, query))
		return;

	const struct rule *veto =
		binding->rule->deny ? NULL : guards_veto(&query->guards, binding, &masked);

	if (veto || (masked && query->request->whole_tree)) {
		query->veto = veto;
	} else if (!masked) {
		apply_rule(decision, binding->rule);
	} else if (!decision->rule || decision->masked) {
		apply_rule(decision, binding->rule);
		decision->masked = true;
	}
}

static struct decision match_path(const struct policy *policy, const struct request *request)
{
	struct query query = { policy, request };

	guards_find(policy, request, &query.guards);
	glob_index_match(policy->index, request->path, apply_binding, &query);
	if (policy->ignores_case)
		bindings_match_in_any_case(policy->denials, request->path, apply_binding, &query);
	query.decision.is_reached = query.veto != NULL;
	if (!query.veto && !request->whole_tree)
		query.veto = guards_innermost(&query.guards);
	query.decision.veto = query.decision.rule ? NULL : query.veto;
	return query.decision;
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

static const struct rule *denial_below(const struct policy *policy, const struct request *request)
{
	FOR_EACH_PTR(const struct binding, denial, policy->denials)
		if (rule_governs(denial->rule, request->kind) &&
		    glob_reaches_below(denial->glob, request->path))
			return denial->rule;
	return NULL;
}

/* A rule to write below ~/a/b would be of no use if ~/a could not be made. */
static const struct rule *writable_below(const struct policy *policy, const char *directory)
{
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (!binding->rule->deny && binding->rule->kind == RULE_WRITE &&
		    !binding->rule->save_steps && path_is_within(binding->base, directory))
			return binding->rule;
	return NULL;
}

/* Moving a directory above something denied would carry that out from under its rule. */
static const struct rule *pin_on(const struct policy *policy, const char *path)
{
	g_autofree char *lower = policy->ignores_case ? g_ascii_strdown(path, -1) : NULL;

	return g_hash_table_lookup(policy->pinned, lower ?: path);
}

/*
 * Rules match resolved paths. If a symlink stood where a denial's stars expect a directory, what
 * was written behind it would not match, and other programs would still find it by the denied path.
 */
static const struct rule *denial_through_symlink(const GPtrArray *denials, const char *path)
{
	g_autofree char *as_directory = g_strconcat("/", path_name(path), "/", NULL);

	FOR_EACH_PTR(const struct binding, denial, denials) {
		/* A guard on the path itself has had its say, and a rule has named it. */
		if (denial->rule->kind != RULE_WRITE || denial->rule->only_symlinks ||
		    guard_is_on_a_name(denial) || !glob_reaches_below(denial->glob, path) ||
		    glob_match(binding_reach(denial), path))
			continue;

		/*
		 * Two stars right after $PROJECT reach below every path, and would forbid all
		 * symlinks. Such a pattern forbids only those with a name that it spells out.
		 */
		const char *deep = strstr(denial->rule->pattern, "/**/");
		bool is_wide = deep && deep == strchr(denial->rule->pattern, '/');

		if (!is_wide || strstr(deep, as_directory))
			return denial->rule;
	}
	return NULL;
}

/* What ps shows of anyone. The rest of a process's directory is for those who may trace it. */
static bool is_public_in_proc(const char *path)
{
	static const char *const names[] = { "stat",  "statm",	  "status", "cmdline",
					     "comm",  "cgroup",	  "limits", "task",
					     "wchan", "children", NULL };
	const char *name = path_name(path);

	if (!name[strspn(name, G_CSET_DIGITS)])
		return glob_match("/proc/*", path) || glob_match("/proc/*/task/*", path);
	return g_strv_contains(names, name);
}

/* What stays out of reach whatever the rules on paths say. */
static const char *guard_against(const struct request *request)
{
	if (request->is_other_process &&
	    (request->kind == RULE_WRITE || !is_public_in_proc(request->path)))
		return "it belongs to a process outside the session";
	if (request->kind == RULE_WRITE &&
	    g_ascii_strncasecmp(path_name(request->path), OUR_DRAFT_PREFIX,
				strlen(OUR_DRAFT_PREFIX)) == 0)
		return "such names are agenttrace's own";
	return request->is_other_terminal ? "it is a terminal outside the session" : NULL;
}

static const struct rule *objection(const struct policy *policy, const struct request *request)
{
	if (request->whole_tree)
		return denial_below(policy, request);
	if (request->write == WRITE_SYMLINK)
		return pin_on(policy, request->path)
			       ?: denial_through_symlink(policy->denials, request->path) ?: denial_through_symlink(policy->guards, request->path);
	/* git removes only empty directories, and no symlink can take the place of one. */
	if (request->write != WRITE_NAME || request->save_step == SAVE_CHECKOUT)
		return NULL;
	return pin_on(policy, request->path);
}

static struct decision decide_file(const struct policy *policy, const struct request *request)
{
	const char *guard = guard_against(request);

	if (guard)
		return (struct decision){ .guard = guard };

	struct decision decision = match_path(policy, request);

	if (decision.rule && !decision.allowed)
		return decision;
	if (request->copy_of)
		return match_path(policy, &(struct request){ RULE_EXEC, request->copy_of });
	if (request->is_in_memory)
		return (struct decision){
			.guard = "a program in memory has no path that a rule could allow"
		};
	if (!decision.rule && request->write == WRITE_DIRECTORY) {
		decision.rule = writable_below(policy, request->path);
		decision.allowed = decision.rule != NULL;
		decision.veto = decision.allowed ? NULL : decision.veto;
	}

	/* The user's own tool would write through it, to wherever it leads. */
	if (decision.allowed && request->write == WRITE_SYMLINK && decision.rule->pack &&
	    !glob_is_tree(decision.rule->pattern))
		return (struct decision){
			.guard = "a pack allows that file, but not a symlink in its place"
		};

	const struct rule *denial = decision.allowed ? objection(policy, request) : NULL;

	return denial ? (struct decision){ false, denial } : decision;
}

static bool name_matches(const struct rule *rule, const char *name)
{
	return fnmatch(rule->pattern, name, 0) == 0;
}

/* QUIC serves many sites at one address, as TLS does, and there nobody checks the name. */
static bool may_be_quic(const struct peer *peer)
{
	return peer->is_udp && (peer->port == HTTPS_PORT || peer->port == HTTP_PORT ||
				peer->port == OTHER_HTTPS_PORT);
}

static bool peer_matches(const struct rule *rule, const struct peer *peer)
{
	/* Whoever owns a matching name chooses its address, so a wildcard must not lead inward. */
	bool wildcard_reaches = rule->deny || rule->kind == RULE_LISTEN ||
				(ip_is_public(&peer->ip) && !peer->is_this_machine);

	if ((rule->port >= 0 && rule->port != peer->port) || (rule->is_udp && !peer->is_udp))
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
	if (!rule->deny && !rule->is_udp && may_be_quic(peer))
		return false;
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

static struct decision decide_peer(const struct policy *policy, enum rule_kind kind,
				   const struct peer *peer)
{
	struct decision decision = { 0 };

	for (const char *const *name = peer->names; name && *name; name++)
		apply_peer_rules(&decision, g_hash_table_lookup(policy->hosts, *name), kind, peer);
	for (unsigned bits = 0; bits < G_N_ELEMENTS(policy->network_sizes); bits++)
		if (policy->network_sizes[bits])
			apply_peer_rules(&decision,
					 g_hash_table_lookup(policy->networks,
							     GUINT_TO_POINTER(ip_network_hash(
								     &peer->ip, bits))),
					 kind, peer);
	apply_peer_rules(&decision, policy->other_peers, kind, peer);
	return decision;
}

/* Test servers bind every address by default. A rule for localhost lets them, for this machine. */
static struct decision decide_listener(const struct policy *policy, const struct peer *peer)
{
	struct decision decision = decide_peer(policy, RULE_LISTEN, peer);
	struct peer local = { .port = peer->port, .is_this_machine = true };

	if (decision.rule || !ip_is_any(&peer->ip))
		return decision;
	ip_parse("127.0.0.1", &local.ip);

	struct decision for_localhost = decide_peer(policy, RULE_LISTEN, &local);

	/* A rule on an address means that address. */
	FOR_EACH_PTR(const struct rule, rule, policy->other_peers)
		if (for_localhost.allowed && rule->kind == RULE_LISTEN &&
		    rule->target == TARGET_HOST && peer_matches(rule, &local))
			return (struct decision){ true, rule, .loopback_only = true };
	return decision;
}

static struct decision decide_lookup(const struct policy *policy, const char *name)
{
	struct decision decision = { 0 };

	FOR_EACH_PTR(const struct rule, rule, policy->pathless) {
		if (rule->kind != RULE_CONNECT || (rule->deny && (rule->port >= 0 || rule->is_udp)))
			continue;
		if (rule->target == TARGET_ANY_HOST ||
		    (rule->target == TARGET_HOST && name_matches(rule, name)))
			apply_rule(&decision, rule);
	}
	return decision;
}

static struct decision decide_variable(const struct policy *policy, const char *name,
				       bool looks_secret)
{
	struct decision decision = { 0 };

	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		if (rule->kind == RULE_ENV && name_matches(rule, name))
			apply_rule(&decision, rule);
	if (!decision.rule)
		decision.allowed = !looks_secret;
	return decision;
}

struct decision decide(const struct policy *policy, const struct request *request)
{
	g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(policy->lock);

	if (request->path)
		return *request->path == '@' ? decide_abstract(policy, request->kind, request->path)
					     : decide_file(policy, request);
	if (request->peer)
		return request->kind == RULE_LISTEN
			       ? decide_listener(policy, request->peer)
			       : decide_peer(policy, request->kind, request->peer);
	if (request->lookup)
		return decide_lookup(policy, request->lookup);
	if (request->variable)
		return decide_variable(policy, request->variable, request->looks_secret);
	return (struct decision){ .guard = "it names nothing that a rule could allow" };
}

struct decision decide_need(const struct policy *policy, const struct need *need)
{
	struct request request = { need->kind, need->path };
	const char *names[] = { need->host, NULL };
	struct peer peer = { .port = need->port, .is_udp = need->is_udp };

	if (need->path) {
		request.write = need->kind == RULE_WRITE ? WRITE_NAME : WRITE_ATTRIBUTES;
	} else if (ip_parse(need->host, &peer.ip)) {
		request.peer = &peer;
	} else if (need->port < 0) {
		request.lookup = need->host;
	} else {
		peer.ip = ip_presumed_for(need->host);
		peer.names = names;
		request.peer = &peer;
	}
	return decide(policy, &request);
}

bool policy_has_exceptions_below(const struct policy *policy, const char *directory)
{
	g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(policy->lock);

	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (!binding->rule->guards &&
		    (binding->rule->deny || binding->rule->kind == RULE_CONNECT) &&
		    glob_reaches_below(binding->glob, directory))
			return true;
	return false;
}

const struct rule *policy_guard_on(const struct policy *policy, enum rule_kind access,
				   const char *path)
{
	struct request request = { access, path };
	struct guards guards;

	guards_find(policy, &request, &guards);
	return guards_innermost(&guards);
}

bool policy_forbids_symlink(const struct policy *policy, const char *path)
{
	struct request request = { RULE_WRITE, path, .write = WRITE_SYMLINK };
	struct guards guards;

	guards_find(policy, &request, &guards);
	for (size_t i = 0; i < guards.count; i++)
		if (guards.on_path[i]->rule->only_symlinks)
			return true;
	return false;
}
