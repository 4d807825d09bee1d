#include "learner/export/export_model.h"

#include "agenttrace/common/glob.h"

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

	g_free(grant->glob);
	g_free(grant->base);
	g_free(grant->stem);
	g_free(grant->path);
	g_free(grant);
}

static struct grant *grant_new(const struct binding *binding, const char *glob)
{
	struct grant *grant = g_new0(struct grant, 1);
	const struct rule *rule = binding->rule;
	bool tree = glob_is_tree(glob);
	size_t length = strlen(glob) - (tree ? strlen("/**") : 0);

	*grant = (struct grant){
		.kind = rule->kind,
		.deny = rule->deny,
		.glob = g_strdup(glob),
		.base = glob_base(glob, NULL),
		.stem = g_strndup(glob, MAX(length, 1)),
		.tree = tree || binding->tree,
		.rule = rule,
	};
	grant->deep = strstr(grant->stem, "/**");
	grant->path = glob_is_literal(grant->stem) ? g_strdup(grant->base) : NULL;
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

/* A sandbox shows only what is granted, so a denial that overlaps no grant changes nothing. */
static bool has_effect(const struct export_model *model, const struct binding *denial)
{
	FOR_EACH_PTR(const struct grant, grant, model->grants) {
		if (grant->deny)
			break;
		if (grant->kind != RULE_LIST && (glob_match(grant->glob, denial->base) ||
						 glob_reaches_below(denial->glob, grant->base) ||
						 glob_match(denial->glob, grant->base)))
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

	if (!rule->pack || rule_is_on_project(rule))
		return false;
	if (is_in_writable_tree(policy, binding))
		return true;
	return !(rule->kind == RULE_WRITE && glob_is_tree(binding->glob)) &&
	       access(binding->base, F_OK) < 0;
}

static void add_allowing(struct export_model *model, const struct binding *binding)
{
	struct grant *grant = grant_new(binding, binding->glob);
	bool temporary = grant->tree && dirs_is_temporary_root(grant->path);

	if (temporary && grant->kind == RULE_WRITE)
		g_ptr_array_add(model->private_directories, g_strdup(grant->path));
	if (temporary || export_model_is_provided(grant->stem))
		grant_free(grant);
	else
		g_ptr_array_add(model->grants, grant);
}

/*
 * A guard on a name anywhere would take a search of the whole disk. So other projects' secrets are
 * looked for in the home directory, and sockets such as docker.sock not at all.
 */
static void add_denial(struct export_model *model, const struct binding *denial)
{
	const struct rule *rule = denial->rule;
	bool is_anywhere = rule->guards && g_str_has_prefix(denial->glob, "/**/");
	g_autofree char *glob = is_anywhere ? glob_join(model->policy->dirs->home, denial->glob)
					    : g_strdup(denial->glob);

	if (!rule->only_symlinks && (!is_anywhere || rule->spares_project) &&
	    has_effect(model, denial))
		g_ptr_array_add(model->grants, grant_new(denial, glob));
}

struct export_model *export_model_new(const struct profile *profile, const struct dirs *dirs,
				      const struct format *format)
{
	struct policy *policy = policy_new_for_mounts(profile, dirs, format->launcher);
	struct export_model *model = g_new0(struct export_model, 1);

	*model = (struct export_model){ format, policy, g_ptr_array_new_with_free_func(grant_free),
					g_ptr_array_new_with_free_func(g_free) };
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (!binding->rule->deny && !is_needless(policy, binding) &&
		    (format->launcher || !binding->rule->masks))
			add_allowing(model, binding);
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (binding->rule->deny)
			add_denial(model, binding);
	g_ptr_array_sort(model->grants, compare_grants);
	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		model->uses_network |= !rule->deny && rule->target != TARGET_VARIABLE;
	return model;
}

void export_model_free(struct export_model *model)
{
	g_ptr_array_unref(model->private_directories);
	g_ptr_array_unref(model->grants);
	policy_free(model->policy);
	g_free(model);
}

bool export_model_is_identifier(const char *name)
{
	return g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", name, G_REGEX_RAW, 0);
}

int export_model_plain_variables(const struct export_model *model, char ***ret, struct error *err)
{
	g_auto(GStrv) names = export_model_withheld_variables(model);

	for (char **name = names; *name; name++) {
		if (export_model_is_identifier(*name))
			continue;
		error_set(err, -EINVAL, "it cannot spell the variable %s, which must be withheld",
			  *name);
		return error_hint(err, -EINVAL, "unset it, here and where the launcher runs");
	}
	*ret = g_steal_pointer(&names);
	return 0;
}
