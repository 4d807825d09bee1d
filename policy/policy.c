/* A policy's tables: filling and freeing them. */
#include "agenttrace/policy/policy.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

static void binding_free(void *data)
{
	struct binding *binding = data;

	g_free(binding->glob);
	g_free(binding->tree);
	g_free(binding->base);
	g_free(binding);
}

static void own_rule_free(void *data)
{
	struct rule *rule = data;

	g_free(rule->pattern);
	g_free((char *)rule->reason);
	g_free(rule);
}

struct policy *policy_empty(const struct dirs *dirs, bool ignores_case)
{
	struct policy *policy = g_new0(struct policy, 1);

	*policy = (struct policy){
		.dirs = dirs,
		.bindings = g_ptr_array_new_with_free_func(binding_free),
		.packs = g_ptr_array_new(),
		.denials = g_ptr_array_new(),
		.guards = g_ptr_array_new(),
		.links = g_ptr_array_new_with_free_func(g_free),
		.pathless = g_ptr_array_new(),
		.credentials = g_ptr_array_new(),
		.pinned = string_table_new(NULL),
		.ignores_case = ignores_case,
		.lock = g_new(GRWLock, 1),
		.hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_ptr_array_unref),
		.networks =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.other_peers = g_ptr_array_new(),
		.own_rules = g_ptr_array_new_with_free_func(own_rule_free),
		.index = glob_index_new(),
		.file_guards = glob_index_new(),
		.socket_guards = glob_index_new(),
	};
	g_rw_lock_init(policy->lock);
	return policy;
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	glob_index_free(policy->index);
	glob_index_free(policy->file_guards);
	glob_index_free(policy->socket_guards);
	g_ptr_array_unref(policy->guards);
	g_ptr_array_unref(policy->packs);
	g_ptr_array_unref(policy->pathless);
	g_ptr_array_unref(policy->credentials);
	g_hash_table_unref(policy->pinned);
	g_hash_table_unref(policy->hosts);
	g_hash_table_unref(policy->networks);
	g_ptr_array_unref(policy->other_peers);
	g_ptr_array_unref(policy->links);
	g_ptr_array_unref(policy->denials);
	g_ptr_array_unref(policy->bindings);
	g_ptr_array_unref(policy->own_rules);
	g_rw_lock_clear(policy->lock);
	g_free(policy->lock);
	g_free(policy);
}

const struct rule *policy_copy_rule(struct policy *policy, const struct rule *rule)
{
	struct rule *copy = g_memdup2(rule, sizeof(*rule));

	copy->pattern = g_strdup(rule->pattern);
	copy->reason = g_strdup(rule->reason);
	g_ptr_array_add(policy->own_rules, copy);
	return copy;
}

void policy_pin(struct policy *policy, const char *path, const struct rule *rule)
{
	g_autofree char *name = policy->ignores_case ? g_ascii_strdown(path, -1) : g_strdup(path);

	/* What lies above a pinned name is pinned already. */
	while (!g_hash_table_contains(policy->pinned, name)) {
		g_hash_table_insert(policy->pinned, g_strdup(name), (void *)rule);
		path_to_parent(name);
	}
}

static GPtrArray *rules_under(GHashTable *table, void *key)
{
	if (!g_hash_table_contains(table, key))
		g_hash_table_insert(table, key, g_ptr_array_new());
	return g_hash_table_lookup(table, key);
}

static GPtrArray *peer_list_for(struct policy *policy, const struct rule *rule)
{
	if (rule->target == TARGET_HOST && !strchr(rule->pattern, '*') &&
	    !streq(rule->pattern, "localhost"))
		return rules_under(policy->hosts, rule->pattern);
	/* "Any address" has two spellings, which match each other. */
	if (rule->target != TARGET_NETWORK || ip_is_any(&rule->network))
		return policy->other_peers;
	policy->network_sizes[rule->bits] = true;
	return rules_under(policy->networks,
			   GUINT_TO_POINTER(ip_network_hash(&rule->network, rule->bits)));
}

static void add_pathless(struct policy *policy, const struct rule *rule)
{
	g_ptr_array_add(policy->pathless, (void *)rule);
	if (rule->target != TARGET_VARIABLE && rule->target != TARGET_SOCKET)
		g_ptr_array_add(peer_list_for(policy, rule), (void *)rule);
}

/* A rule that names the guarded path may replace it, so only what lies above that is pinned. */
static void add_guard(struct policy *policy, struct binding *guard)
{
	g_autofree char *above = g_strdup(guard->base);
	bool is_on_socket = guard->rule->kind == RULE_CONNECT;
	const char *rest;

	g_free(glob_base(guard->glob, &rest));
	if (!*rest || streq(rest, "/**"))
		path_to_parent(above);
	/* Two stars in the middle guard names, which are judged one by one in a move. */
	if (!is_on_socket && !g_str_has_prefix(rest, "/**/") &&
	    !(guard->rule->only_symlinks && guard->rule->is_shallow))
		policy_pin(policy, above, guard->rule);
	g_ptr_array_add(policy->guards, guard);
	glob_index_add(is_on_socket ? policy->socket_guards : policy->file_guards,
		       binding_reach(guard), guard);
}

void policy_add_binding(struct policy *policy, const struct rule *rule, const char *glob)
{
	/*
	 * Start-up files source scripts of the system's, which hold no secret. Masking one would
	 * take the Landlock rule from all of /usr, and send every open there through the monitor.
	 */
	if (rule->guards && rule->masks && g_str_has_prefix(glob, "/usr/") &&
	    !g_str_has_prefix(glob, "/usr/local/etc/") &&
	    !path_is_within(glob, policy->dirs->home) && !rule->spares_project)
		return;

	struct binding *binding = g_new0(struct binding, 1);

	binding->rule = rule;
	binding->glob = g_strdup(glob);
	binding->base = glob_base(glob, NULL);
	/* Nobody who denies ~/.ssh means only the directory's own name. */
	if (rule->deny && rule->kind != RULE_LIST && !rule->only_symlinks && !glob_is_tree(glob))
		binding->tree = g_strconcat(streq(glob, "/") ? "" : glob, "/**", NULL);
	binding->is_scratch = rule_is_on_scratch(rule);
	binding->spares_home = !rule->deny && (*rule->pattern == '/' || binding->is_scratch) &&
			       dirs_is_temporary_root(binding->base) &&
			       path_is_within(policy->dirs->home, binding->base);
	g_ptr_array_add(policy->bindings, binding);

	if (rule->guards) {
		add_guard(policy, binding);
		return;
	}
	if (rule->deny) {
		g_ptr_array_add(policy->denials, binding);
		policy_pin(policy, binding->base, rule);
	}
	glob_index_add(policy->index, binding_reach(binding), binding);
}

static void add_path_rule(struct policy *policy, const struct rule *rule, const char *pattern)
{
	g_autofree char *expanded = dirs_expand(policy->dirs, pattern);
	const char *rest = NULL;
	g_autofree char *base = expanded ? glob_base(expanded, &rest) : NULL;
	g_autofree char *glob = base ? glob_join(base, rest) : NULL;

	if (glob)
		policy_add_binding(policy, rule, glob);
}

void policy_add_rule(struct policy *policy, const struct rule *rule)
{
	if (rule->kind >= RULE_USE)
		return;
	if (rule->target != TARGET_PATH &&
	    (rule->target != TARGET_SOCKET || *rule->pattern == '@')) {
		add_pathless(policy, rule);
	} else if (rule_is_on_scratch(rule)) {
		FOR_EACH(directory, scratch_directories) {
			g_autofree char *glob = glob_join(*directory, "/**");

			policy_add_binding(policy, rule, glob);
		}
	} else if (rule->kind != RULE_SYMLINK) {
		add_path_rule(policy, rule, rule->pattern);
	}
}

void policy_keep_work_tree(struct policy *policy, const char *top, const char *work_tree)
{
	struct rule guard = { RULE_WRITE,
			      TARGET_PATH,
			      true,
			      .only_symlinks = true,
			      .is_shallow = true,
			      .guards = "git would check a submodule out through a symlink there" };
	g_autofree char *path = g_strdup(work_tree);

	for (; path_is_within(path, top) && !streq(path, top); path_to_parent(path)) {
		g_autofree char *glob = glob_quote(path);

		guard.pattern = glob;
		policy_grant(policy, &guard, glob);
	}
}

void policy_grant(struct policy *policy, const struct rule *rule, const char *glob)
{
	g_autoptr(GRWLockWriterLocker) locker = g_rw_lock_writer_locker_new(policy->lock);

	FOR_EACH_PTR(const struct binding, guard, policy->guards)
		if (rule->guards && guard->rule->kind == rule->kind &&
		    guard->rule->masks == rule->masks &&
		    guard->rule->only_symlinks == rule->only_symlinks &&
		    guard->rule->save_steps == rule->save_steps && streq(guard->glob, glob))
			return;
	if (glob)
		policy_add_binding(policy, policy_copy_rule(policy, rule), glob);
	else
		policy_add_rule(policy, policy_copy_rule(policy, rule));
}

void bindings_match_in_any_case(const GPtrArray *bindings, const char *path,
				void (*visit)(const void *binding, void *data), void *data)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);

	FOR_EACH_PTR(const struct binding, binding, bindings) {
		g_autofree char *glob = g_ascii_strdown(binding_reach(binding), -1);

		if (glob_match(glob, lower))
			visit(binding, data);
	}
}
