#include "learner/export/export_model.h"

#include "agenttrace/common/glob.h"
#include "learner/export/guards.h"

bool export_model_is_provided(const char *path)
{
	static const char *const provided[] = {
		"/proc/**", "/dev",	   "/dev/null", "/dev/zero", "/dev/full",   "/dev/*random",
		"/dev/tty", "/dev/pt*/**", "/dev/fd",	"/dev/std*", "/dev/shm/**",
	};

	FOR_EACH(glob, provided)
		if (glob_match(*glob, path))
			return true;
	return false;
}

static void grant_free(void *data)
{
	struct grant *grant = data;

	g_free(grant->stem);
	g_free(grant->path);
	g_free(grant);
}

static struct grant *grant_new(const struct binding *binding)
{
	struct grant *grant = g_new0(struct grant, 1);
	const struct rule *rule = binding->rule;
	bool tree = glob_is_tree(binding->glob);
	size_t length = strlen(binding->glob) - (tree ? strlen("/**") : 0);

	*grant = (struct grant){
		.kind = rule->kind,
		.deny = rule->deny,
		.glob = binding->glob,
		.base = binding->base,
		.stem = g_strndup(binding->glob, MAX(length, 1)),
		.tree = tree || binding->tree,
		.rule = rule,
	};
	grant->deep = strstr(grant->stem, "/**");
	grant->path = glob_is_literal(grant->stem) ? g_strdup(binding->base) : NULL;
	return grant;
}

static int grant_rank(const struct grant *grant)
{
	if (grant->deny)
		return grant->kind == RULE_WRITE ? 2 : 3;
	return grant->kind == RULE_WRITE;
}

static int compare_grants(const void *a, const void *b)
{
	return grant_rank(*(struct grant *const *)a) - grant_rank(*(struct grant *const *)b);
}

/* The feature that @grant needs and that sets it apart most, or FEATURE_COUNT. */
static enum feature grant_feature(const struct grant *grant)
{
	if (grant->rule->masks && grant->kind == RULE_READ)
		return glob_exists(grant->glob) ? FEATURE_MASKED : FEATURE_COUNT;
	if (grant->deny && grant->kind == RULE_LISTEN)
		return FEATURE_DENY_NETWORK;
	if (grant->kind == RULE_CONNECT || grant->kind == RULE_LISTEN)
		return grant->kind == RULE_CONNECT ? FEATURE_SOCKET : FEATURE_LISTEN;
	if (grant->kind == RULE_LIST)
		return grant->deny ? FEATURE_DENY_LIST : FEATURE_LIST;
	if (grant->deny && grant->kind == RULE_EXEC)
		return FEATURE_DENY_EXEC;
	if (grant->deny && !grant->path)
		return FEATURE_DENY_NAMES;
	if (grant->deny)
		return g_file_test(grant->path, G_FILE_TEST_EXISTS) ? FEATURE_COUNT
								    : FEATURE_DENY_ABSENT;
	if (grant->deep)
		return FEATURE_DEEP;
	if (grant->kind == RULE_WRITE && !grant->path)
		return FEATURE_WRITE_NAMES;
	if (grant->kind == RULE_WRITE && !grant->tree)
		return FEATURE_WRITE_FILE;
	if (grant->kind == RULE_WRITE && !g_file_test(grant->path, G_FILE_TEST_EXISTS))
		return FEATURE_WRITE_ABSENT;
	if (grant->kind == RULE_EXEC)
		return FEATURE_EXEC;
	return grant->path ? FEATURE_COUNT : FEATURE_READ_NAMES;
}

char *export_model_host(const struct rule *rule)
{
	if (rule->kind != RULE_CONNECT || rule->is_udp)
		return NULL;
	if (rule->target == TARGET_NETWORK && rule->bits == 128 && ip_is_v4(&rule->network))
		return g_strdup(ip_format(&rule->network).text);
	if (rule->target == TARGET_HOST &&
	    g_regex_match_simple("^(localhost|(\\*\\.)?[^*.]+(\\.[^*.]+)+)$", rule->pattern, 0, 0))
		return g_strdup(rule->pattern);
	return NULL;
}

char **export_model_withheld_variables(const struct export_model *model)
{
	g_auto(GStrv) environment = g_get_environ();

	FOR_EACH_PTR(const struct rule, rule, model->policy->pathless)
		if (rule->kind == RULE_ENV && rule->deny && !strchr(rule->pattern, '*'))
			environment = g_environ_setenv(environment, rule->pattern, "", FALSE);
	return policy_withheld_variables(model->policy, environment);
}

static enum feature rule_feature(const struct rule *rule)
{
	g_autofree char *host = export_model_host(rule);

	if (rule->target == TARGET_VARIABLE)
		return rule->deny && strchr(rule->pattern, '*') ? FEATURE_VARIABLE : FEATURE_COUNT;
	if (rule->target == TARGET_SOCKET)
		return FEATURE_ABSTRACT;
	if (rule->deny)
		return host ? FEATURE_DENY_HOST : FEATURE_DENY_NETWORK;
	if (rule->kind == RULE_LISTEN)
		return FEATURE_LISTEN;
	return host ? FEATURE_HOST : FEATURE_NETWORK;
}

/* For each feature, the lines of the rules that need it. */
struct feature_uses {
	GPtrArray *lines[FEATURE_COUNT];
};

static void note_line(struct feature_uses *uses, enum feature feature, const char *line)
{
	uses->lines[feature] = uses->lines[feature] ?: g_ptr_array_new_with_free_func(g_free);
	if (!g_ptr_array_find_with_equal_func(uses->lines[feature], line, g_str_equal, NULL))
		g_ptr_array_add(uses->lines[feature], g_strdup(line));
}

/* A pack's rules are too many to list, and the user did not write them. */
static void note_use(struct feature_uses *uses, enum feature feature, const struct rule *rule)
{
	if (feature == FEATURE_COUNT || rule->reason || (rule->guards && !rule->pack))
		return;

	g_autofree char *line = feature == FEATURE_MASKED ? g_strdup(rule->pattern)
				: rule->guards
					? g_strdup("the guards on secrets and on what runs later")
				: rule->pack ? rule_line(RULE_USE, false, rule->pack)
					     : rule_format(rule);

	note_line(uses, feature, line);
}

/*
 * A sandbox shows only what is granted, so a denial that overlaps no grant changes nothing and
 * needs no warning. An allowing grant always has an effect.
 */
static bool has_effect(const struct export_model *model, const struct grant *denial)
{
	FOR_EACH_PTR(const struct grant, grant, model->grants) {
		if (!denial->deny || (!grant->deny && grant->kind != RULE_LIST &&
				      (glob_match(grant->glob, denial->base) ||
				       glob_reaches_below(denial->glob, grant->base) ||
				       glob_match(denial->glob, grant->base))))
			return true;
	}
	return false;
}

static bool is_in_writable_tree(const struct policy *policy, const struct binding *inner)
{
	FOR_EACH_PTR(const struct binding, tree, policy->bindings)
		if (tree != inner && !tree->rule->deny && tree->rule->kind == RULE_WRITE &&
		    tree->rule->pack && !tree->is_scratch && !rule_is_on_project(tree->rule) &&
		    glob_is_tree(tree->glob) && !streq(tree->glob, inner->glob) &&
		    glob_match(tree->glob, inner->base))
			return true;
	return false;
}

/* Most of what a pack names is not there. A file that is mounted by itself cannot be replaced. */
static bool is_needless(const struct policy *policy, const struct binding *binding)
{
	const struct rule *rule = binding->rule;

	if (!rule->pack || rule->deny || rule_is_on_project(rule))
		return false;
	if (is_in_writable_tree(policy, binding))
		return true;
	return !(rule->kind == RULE_WRITE && glob_is_tree(binding->glob)) &&
	       access(binding->base, F_OK) < 0;
}

static void add_guard(struct export_model *model, const struct binding *guard)
{
	if (export_guard_holds(model->policy, guard))
		g_ptr_array_add(model->grants, grant_new(guard));
	if (!export_guard_hides(model->policy, guard))
		return;

	struct grant *hiding = grant_new(guard);

	hiding->kind = RULE_READ;
	g_ptr_array_add(model->grants, hiding);
}

static void add_grants(struct export_model *model, struct feature_uses *uses)
{
	FOR_EACH_PTR(const struct binding, binding, model->policy->bindings) {
		if (binding->rule->guards)
			add_guard(model, binding);
		else if (binding->rule->masks)
			note_use(uses, FEATURE_PUBLIC, binding->rule);
		if (binding->rule->guards || binding->rule->masks ||
		    is_needless(model->policy, binding))
			continue;

		struct grant *grant = grant_new(binding);
		bool temporary = grant->tree && dirs_is_temporary_root(grant->path) && !grant->deny;

		if (temporary && grant->kind == RULE_WRITE)
			g_ptr_array_add(model->private_directories, g_strdup(grant->path));
		if (temporary || (!grant->deny && export_model_is_provided(grant->stem))) {
			grant_free(grant);
			continue;
		}
		g_ptr_array_add(model->grants, grant);
	}
	g_ptr_array_sort(model->grants, compare_grants);
	FOR_EACH_PTR(const struct grant, grant, model->grants)
		if (has_effect(model, grant))
			note_use(uses, grant_feature(grant), grant->rule);
}

static const char *instead_of(const struct format *format, enum feature feature)
{
	FOR_EACH(unsupported, format->unsupported)
		if (*unsupported && (*unsupported)->instead[feature])
			return (*unsupported)->instead[feature];
	return NULL;
}

static void add_warnings(struct export_model *model, const struct format *format,
			 const struct feature_uses *uses)
{
	for (int feature = 0; feature < FEATURE_COUNT; feature++) {
		g_autoptr(GPtrArray) lines = uses->lines[feature];

		if (!lines || !instead_of(format, feature))
			continue;
		g_ptr_array_add(model->warnings,
				g_strconcat(instead_of(format, feature), ":", NULL));
		FOR_EACH_PTR(const char, line, lines)
			g_ptr_array_add(model->warnings, g_strconcat("    ", line, NULL));
	}
	if (format->general_warnings[0])
		g_ptr_array_add(model->warnings, g_strdup("Whatever the rules say:"));
	FOR_EACH(warning, format->general_warnings)
		if (*warning)
			g_ptr_array_add(model->warnings, g_strconcat("    ", *warning, NULL));
}

static void add_settings(struct export_model *model, struct feature_uses *uses)
{
	const struct policy *policy = model->policy;
	g_autoptr(Places) places = places_new(policy->dirs, NULL);

	places_define(places, "CACHE", "/tmp/cache");
	places_define(places, "TMP", "/tmp");
	model->settings = workspace_settings(policy, places);
	FOR_EACH_PTR(const struct pack, pack, policy->packs) {
		g_autofree char *line = rule_line(RULE_USE, false, pack->name);

		if (pack_fact(pack, FACT_CACHE))
			note_line(uses, FEATURE_CACHE, line);
		if (pack_fact(pack, FACT_SSH_AGENT))
			note_line(uses, FEATURE_RELAY, line);
		if (pack_fact(pack, FACT_SAVES))
			note_line(uses, FEATURE_REVIEW, line);
		if (pack_fact(pack, FACT_FROZEN))
			note_line(uses, FEATURE_GIT_FOLDERS, line);
	}
	FOR_EACH_PTR(const struct rule, rule, policy->credentials)
		note_use(uses, FEATURE_RELAY, rule);
	FOR_EACH_PTR(const struct rule, rule, policy->profile->rules)
		if (rule->only_in && !rule->deny)
			note_use(uses, FEATURE_ONE_PROJECT, rule);
}

struct export_model *export_model_new(const struct policy *policy, const struct format *format)
{
	struct export_model *model = g_new0(struct export_model, 1);
	struct feature_uses uses = { 0 };

	*model = (struct export_model){
		.policy = policy,
		.grants = g_ptr_array_new_with_free_func(grant_free),
		.symlinks = g_ptr_array_new(),
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.private_directories = g_ptr_array_new_with_free_func(g_free),
	};
	add_grants(model, &uses);
	add_settings(model, &uses);
	FOR_EACH_PTR(const struct rule, rule, policy->pathless) {
		note_use(&uses, rule_feature(rule), rule);
		model->uses_network |= !rule->deny && rule->target != TARGET_VARIABLE;
	}
	FOR_EACH_PTR(char, link, policy->links)
		if (!export_model_is_provided(link) &&
		    !g_ptr_array_find_with_equal_func(model->symlinks, link, g_str_equal, NULL))
			g_ptr_array_add(model->symlinks, link);
	add_warnings(model, format, &uses);
	return model;
}

void export_model_free(struct export_model *model)
{
	g_ptr_array_unref(model->private_directories);
	g_ptr_array_unref(model->settings);
	g_ptr_array_unref(model->warnings);
	g_ptr_array_unref(model->symlinks);
	g_ptr_array_unref(model->grants);
	g_free(model);
}

int export_model_plain_variables(const struct export_model *model, char ***ret, struct error *err)
{
	g_auto(GStrv) names = export_model_withheld_variables(model);

	for (char **name = names; *name; name++) {
		if (g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", *name, G_REGEX_RAW, 0))
			continue;
		error_set(err, -EINVAL, "it cannot spell the variable %s, which must be withheld",
			  *name);
		return error_hint(err, -EINVAL, "unset it, here and where the launcher runs");
	}
	*ret = g_steal_pointer(&names);
	return 0;
}
