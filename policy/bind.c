/* Binding a profile to this launch's directories and environment. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/helpers.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/decide.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/project.h"
#include "agenttrace/policy/secrets.h"
#include "policy/bind_guards.h"
#include "policy/bind_packs.h"
#include "policy/symlinks.h"

static const struct rule keeps_its_meaning = {
	.kind = RULE_WRITE,
	.deny = true,
	.reason = "removing or replacing this name would change what the next session may do",
};

static void add_built_in(struct policy *policy, enum rule_kind kind, const char *path,
			 const char *reason)
{
	g_autofree char *glob = glob_quote(path);
	struct rule rule = { kind, TARGET_PATH, true, glob, .reason = reason };

	policy_add_rule(policy, policy_copy_rule(policy, &rule));
}

/* The next session runs them, and would also take one that was planted earlier on their path. */
static void protect_our_programs(struct policy *policy)
{
	static const char reason[] = "agenttrace itself cannot be changed";
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);

	if (program)
		add_built_in(policy, RULE_WRITE, program, reason);
	for (enum helper helper = 0; helper < HELPER_COUNT; helper++) {
		g_auto(GStrv) paths = helper_search_path(helper);

		for (char **path = paths; *path; path++)
			add_built_in(policy, RULE_WRITE, *path, reason);
	}
}

static void add_built_ins(struct policy *policy)
{
	static const char ours[] = "agenttrace's records and profiles are always out of reach";
	g_autofree char *state = dirs_state_directory();
	g_autofree char *config = dirs_config_directory();
	g_autofree char *profiles = g_build_filename(config, "profiles", NULL);
	const char *home = policy->dirs->home;
	g_autofree char *usual_state = g_build_filename(home, ".local/state/agenttrace", NULL);
	g_autofree char *usual_config = g_build_filename(home, ".config/agenttrace", NULL);

	add_built_in(policy, RULE_READ, state, ours);
	add_built_in(policy, RULE_CONNECT, state, ours);
	add_built_in(policy, RULE_READ, config, ours);
	add_built_in(policy, RULE_WRITE, profiles, ours);
	if (!streq(state, usual_state)) {
		add_built_in(policy, RULE_READ, usual_state, ours);
		add_built_in(policy, RULE_CONNECT, usual_state, ours);
	}
	if (!streq(config, usual_config))
		add_built_in(policy, RULE_READ, usual_config, ours);
	add_built_in(policy, RULE_WRITE, policy->profile->path, "the profile cannot be changed");
	protect_our_programs(policy);
}

static void add_link(const char *path, void *links)
{
	g_ptr_array_add(links, g_strdup(path));
}

/* A session can make a directory into a project of its own, by planting a .git there. */
static void bind_outer_projects(struct policy *policy, const struct rule *rule)
{
	g_autofree char *outer = dirs_in_work_tree(policy->dirs->home, policy->dirs->project);

	while (outer) {
		g_autofree char *project = outer;
		g_autofree char *glob =
			dirs_expand(&(struct dirs){ .project = project }, rule->pattern);

		policy_add_binding(policy, rule, glob);
		outer = dirs_in_work_tree(policy->dirs->home, project);
	}
}

/* As on WSL's Windows drives, where .git/HOOKS is .git/hooks. */
static bool ignores_case(const char *directory)
{
	g_autofree char *other = g_strdup(directory);

	for (char *at = other + (path_name(directory) - directory); *at; at++)
		*at = g_ascii_islower(*at) ? g_ascii_toupper(*at) : g_ascii_tolower(*at);
	return !streq(other, directory) && g_file_test(other, G_FILE_TEST_EXISTS);
}

void policy_bind_rule(struct policy *policy, const struct rule *rule)
{
	g_autofree char *symlinks =
		rule->kind == RULE_SYMLINK ? dirs_expand(policy->dirs, rule->pattern) : NULL;

	if (symlinks)
		glob_expand(symlinks, add_link, policy->links);
	policy_add_rule(policy, rule);
	if (rule->deny && policy->dirs->project && rule_is_on_project(rule))
		bind_outer_projects(policy, rule);
}

int policy_check_profile(const struct profile *profile, struct error *err)
{
	FOR_EACH_PTR(const struct rule, rule, profile->rules)
		if (rule->kind == RULE_USE && packs_check_name(rule->pattern, err) < 0)
			return error_prefix(err, -EINVAL, "%s:%d: ", profile->path, rule->line);
	return 0;
}

static bool is_this_project(const struct dirs *dirs, const char *pattern)
{
	g_autofree char *glob = dirs_expand(dirs, pattern);
	g_autofree char *tree = g_strconcat(glob, "/**", NULL);

	return dirs->project && glob_match(tree, dirs->project);
}

static void bind_packs(struct policy *policy, struct places *places, bool for_mounts)
{
	FOR_EACH_PTR(const struct pack, pack, policy->packs)
		policy_bind_pack(policy, places, pack);
	policy_bind_repository(policy, places, for_mounts);
}

static void bind_shell_readings(struct policy *policy, const struct rule *deny)
{
	g_autoptr(GPtrArray) readings = NULL;

	if (rule_shell_readings(deny, &readings, &(struct error){ 0 }) < 0)
		return;
	FOR_EACH_PTR(const struct rule, reading, readings) {
		struct rule rule = *reading;

		rule.only_in = deny->only_in;
		policy_bind_rule(policy, policy_copy_rule(policy, &rule));
	}
}

/* No other launcher has a relay. And in a file that comes later, we would not know the token. */
static void bind_credential(struct policy *policy, const struct rule *credential, bool for_mounts)
{
	bool is_file = strchr(credential->source, '/');
	g_autofree char *glob = is_file ? dirs_expand(policy->dirs, credential->source) : NULL;
	struct rule host = *credential;
	struct rule source = { is_file ? RULE_READ : RULE_ENV,
			       is_file ? TARGET_PATH : TARGET_VARIABLE,
			       !glob || for_mounts || !glob_exists(glob), credential->source,
			       .line = credential->line };
	struct rule guard = { RULE_WRITE,
			      TARGET_PATH,
			      true,
			      credential->source,
			      .masks = true,
			      .has_credential = true,
			      .guards = "the file that a credential comes from" };

	host.kind = RULE_CONNECT;
	host.source = NULL;
	g_ptr_array_add(policy->credentials, (void *)credential);
	policy_add_rule(policy, policy_copy_rule(policy, &host));
	policy_add_rule(policy, policy_copy_rule(policy, &source));
	if (!source.deny)
		policy_add_rule(policy, policy_copy_rule(policy, &guard));
}

/* A limit for this project beats one for all. Of two that are alike in that, the lower holds. */
static void bind_limit(struct policy *policy, const struct rule *limit)
{
	const struct rule *other = policy->limits[limit->resource];

	if (!other ||
	    (!limit->only_in == !other->only_in ? limit->amount < other->amount : !other->only_in))
		policy->limits[limit->resource] = limit;
}

/* A write there could raise a limit, or move a process out from under it. */
static void protect_cgroups(struct policy *policy)
{
	g_auto(GStrv) mounts = dirs_cgroup_mounts();

	for (char **mount = mounts; *mount; mount++)
		add_built_in(policy, RULE_WRITE, *mount, "the limits cannot be changed");
}

static struct policy *bind_profile(const struct profile *profile, const struct dirs *dirs,
				   bool for_mounts, bool has_private_directories)
{
	g_autoptr(Places) places = places_new(dirs, has_private_directories ? profile->path : NULL);
	struct policy *policy = policy_empty(
		dirs, ignores_case(dirs->home) || (dirs->project && ignores_case(dirs->project)));

	policy->profile = profile;
	add_built_ins(policy);
	policy_bind_guards(policy, places);
	/* No other launcher can review a file, or tell a git folder by its content. */
	if (for_mounts)
		policy_guard_by_name(policy, places);
	else
		policy_guard_by_content(policy, places);
	FOR_EACH_PTR(const struct rule, rule, profile->rules) {
		if (rule->only_in && !is_this_project(dirs, rule->only_in))
			continue;
		if (rule->kind == RULE_USE)
			packs_gather(rule->pattern, policy->packs);
		if (rule->kind == RULE_CREDENTIAL)
			bind_credential(policy, rule, for_mounts);
		if (rule->kind == RULE_LIMIT)
			bind_limit(policy, rule);
		policy_bind_rule(policy, rule);
		if (rule->deny && rule->has_shell_syntax)
			bind_shell_readings(policy, rule);
	}
	if (policy_has_limits(policy))
		protect_cgroups(policy);
	bind_packs(policy, places, for_mounts);
	policy_bind_symlinks(policy, 0);
	if (!for_mounts)
		policy_bind_saves(policy, places);

	guint bound = policy->bindings->len;

	policy_guard_other_projects(policy);
	if (for_mounts)
		policy_guard_repositories(policy);
	policy_bind_symlinks(policy, bound);
	/* Without its .git, the next session's $PROJECT would be a work tree further up. */
	if (dirs->project) {
		g_autofree char *git = g_build_filename(dirs->project, ".git", NULL);

		policy_pin(policy, git, &keeps_its_meaning);
	}
	return policy;
}

struct policy *policy_new(const struct profile *profile, const struct dirs *dirs)
{
	return bind_profile(profile, dirs, false, true);
}

struct policy *policy_new_for_mounts(const struct profile *profile, const struct dirs *dirs,
				     bool has_private_directories)
{
	return bind_profile(profile, dirs, true, has_private_directories);
}

/* After all other rules, which would otherwise follow no symlink, as any could have been planted.
 */
void policy_open_up(struct policy *policy)
{
	static const struct rule open[] = { { RULE_WRITE, TARGET_PATH, false, "/**" },
					    { RULE_WRITE, TARGET_PATH, false, "~/**" } };
	const GPtrArray *services = packs_facts(FACT_SERVICE);
	guint bound = policy->bindings->len;

	/* Other projects' secrets are looked for in the home directory, and not in /tmp or /usr. */
	policy_add_rule(policy, &open[1]);
	policy_guard_other_projects(policy);
	policy_bind_symlinks(policy, bound + 1);
	policy_add_rule(policy, &open[0]);
	FOR_EACH_PTR(const struct fact, service, services)
		policy_bind_at(policy, rule_of_fact(service, RULE_CONNECT), service->words[1]);
}

struct policy *policy_of_pack(const struct pack *pack, const struct dirs *dirs)
{
	g_autoptr(Places) places = places_new(dirs, NULL);
	struct policy *policy = policy_empty(dirs, false);

	packs_gather(pack->name, policy->packs);
	bind_packs(policy, places, false);
	policy_bind_symlinks(policy, 0);
	return policy;
}

char **policy_withheld_variables(const struct policy *policy, char *const *environment)
{
	g_auto(GStrv) secret = secrets_in_environment(environment);
	g_autoptr(GStrvBuilder) withheld = g_strv_builder_new();

	for (; *environment; environment++) {
		g_autofree char *name = g_strndup(*environment, strcspn(*environment, "="));
		struct request request = { RULE_ENV, .variable = name,
					   .looks_secret = g_strv_contains(
						   (const char *const *)secret, name) };

		if (!decide(policy, &request).allowed)
			g_strv_builder_add(withheld, name);
	}
	return g_strv_builder_end(withheld);
}

char *policy_describe(const struct policy *policy, const struct rule *rule)
{
	if (rule->reason)
		return g_strdup(rule->reason);
	/* It may be only one reading of that line, or one thing that it implies. */
	FOR_EACH_PTR(const struct rule, written, policy->profile->rules)
		if ((rule->has_shell_syntax || written->source) && !rule->pack &&
		    written->line == rule->line)
			rule = written;

	g_autofree char *line = rule_format(rule);

	if (rule->guards && !rule->pack)
		return g_strconcat("a guard on ", rule->guards, NULL);
	if (rule->guards)
		return g_strdup_printf("pack %s, line %d: a guard on %s (%s)", rule->pack,
				       rule->line, rule->pattern, rule->guards);
	if (rule->pack)
		return g_strdup_printf("pack %s, line %d: %s", rule->pack, rule->line, line);
	return g_strdup_printf("%s:%d: %s", policy->profile->path, rule->line, line);
}
