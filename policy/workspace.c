#include "agenttrace/policy/workspace.h"

#include <fcntl.h>
#include <sys/file.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/secrets.h"

struct setting {
	const char *name;
	char *value;  /* empty to unset it */
	bool appends; /* the value's first byte separates it from what the variable holds */
};

/* git stops if one of its numbered variables is missing. */
static char **withhold(char **environment, char *name)
{
	if (!packs_name_has_role(name, "needed-variable"))
		return g_environ_unsetenv(environment, name);

	const char *value = g_environ_getenv(environment, name) ?: "";
	g_autoptr(GBytes) real = g_bytes_new(value, strlen(value) + 1);
	g_autoptr(GBytes) masked = secrets_mask_file(real, NULL);
	bool is_masked = masked && !g_bytes_equal(real, masked);

	return g_environ_setenv(environment, name, is_masked ? g_bytes_get_data(masked, NULL) : "",
				TRUE);
}

char **workspace_environment(const struct policy *policy)
{
	char **environment = g_get_environ();
	g_auto(GStrv) withheld = policy_withheld_variables(policy, environment);

	for (char **name = withheld; *name; name++)
		environment = withhold(environment, *name);
	return environment;
}

static void setting_free(void *data)
{
	g_free(((struct setting *)data)->value);
	g_free(data);
}

static bool is_called_for(struct places *places, const struct fact *set)
{
	g_autofree char *condition = set->words[3] ? places_path(places, set->words[3]) : NULL;

	/* "set X $X" only spells out a default, and the user's value need not be a path. */
	if (*set->words[2] == '$' && streq(set->words[2] + 1, set->words[1]) &&
	    g_getenv(set->words[1]))
		return false;
	return !set->words[3] || condition;
}

static void add_settings(GPtrArray *settings, const struct policy *policy, struct places *places,
			 enum fact_kind kind)
{
	g_autoptr(GPtrArray) facts = packs_facts_in(policy->packs, kind);

	FOR_EACH_PTR(const struct fact, fact, facts) {
		if (!is_called_for(places, fact))
			continue;

		struct setting setting = { fact->words[1],
					   places_substitute(places, fact->words[2]),
					   streq(*fact->words, "append") };

		if (setting.value)
			g_ptr_array_add(settings, g_memdup2(&setting, sizeof(setting)));
	}
}

char **workspace_mask_variables(const struct policy *policy)
{
	GString *passed = g_string_new(NULL), *denied = g_string_new(NULL),
		*kept = g_string_new(NULL);
	g_autoptr(GPtrArray) sets = packs_facts_in(policy->packs, FACT_SET);

	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		if (rule->kind == RULE_ENV)
			g_string_append_printf(rule->deny ? denied : passed, "%s ", rule->pattern);
	FOR_EACH_PTR(const struct fact, fact, sets)
		if (!streq(fact->words[1], "PATH") &&
		    (strstr(fact->words[2], "$CACHE") || strstr(fact->words[2], "$TMP")))
			g_string_append_printf(kept, "%s ", fact->words[1]);

	char *lists[] = { g_string_free(passed, FALSE), g_string_free(denied, FALSE),
			  g_string_free(kept, FALSE), NULL };

	return g_memdup2(lists, sizeof(lists));
}

static char **apply(char **environment, const struct setting *setting)
{
	if (!*setting->value)
		return g_environ_unsetenv(environment, setting->name);

	const char *before = setting->appends ? g_environ_getenv(environment, setting->name) : NULL;
	g_autofree char *value = before && *before ? g_strconcat(before, setting->value, NULL)
						   : g_strdup(setting->value + setting->appends);

	return g_environ_setenv(environment, setting->name, value, TRUE);
}

static bool is_mentioned(const struct policy *policy, const char *directory)
{
	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		if (binding->rule->pack && !binding->rule->deny &&
		    path_is_within(binding->base, directory))
			return true;
	return false;
}

/* Its name can be guessed, and in /tmp another user could have taken it first. */
static int open_private(const char *path, struct error *err)
{
	int r = or_errno(g_mkdir_with_parents(path, 0700));
	AUTO_CLOSE int fd =
		r ?: open_without_symlinks(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0, 0);
	struct stat st;

	if (fd >= 0 && fstat(fd, &st) == 0 && st.st_uid == geteuid())
		return take_fd(&fd);
	error_errno(err, fd < 0 ? fd : -EPERM, "cannot use %s as the session's private folder",
		    path);
	return error_hint(
		err, -EPERM,
		"remove it, or point XDG_CACHE_HOME or TMPDIR at a folder that you can write");
}

static bool is_among(struct places *places, const char *path, const char *pattern)
{
	g_autoptr(GPtrArray) globs = places_expand(places, pattern, WHERE_IT_IS);

	FOR_EACH_PTR(const char, glob, globs)
		if (glob_match(glob, path))
			return true;
	return false;
}

/* Earlier sessions could write in the cache, so no symlink there may be followed. */
static void make_link(struct places *places, int cache, const struct fact *fact)
{
	const char *relative = fact->words[1] + strlen("$CACHE/");
	g_autofree char *first = g_strndup(relative, strcspn(relative, "/"));
	g_autofree char *target = places_path(places, fact->words[2]);

	if (!streq(first, relative))
		mkdirat(cache, first, 0700);

	AUTO_CLOSE int parent = open_parent_below(cache, relative);
	g_autofree char *present = path_read_link(parent, path_name(relative));
	bool is_wanted = target && g_file_test(target, G_FILE_TEST_EXISTS) &&
			 !(fact->words[3] && is_among(places, target, fact->words[3]));

	if (present && !(is_wanted && streq(present, target)))
		unlinkat(parent, path_name(relative), 0);
	/* If this fails, a session has put a file of its own there, which harms only sessions. */
	if (is_wanted && symlinkat(target, parent, path_name(relative)) < 0)
		return;
}

static int prepare_cache(const struct policy *policy, struct places *places, const char *path,
			 struct error *err)
{
	g_autoptr(GPtrArray) links = packs_facts_in(policy->packs, FACT_LINK);
	int cache = open_private(path, err);

	if (cache < 0)
		return cache;
	/* Not waiting: a session may hold any lock here. `prune` goes by the time. */
	flock(cache, LOCK_SH | LOCK_NB);
	futimens(cache, NULL);
	FOR_EACH_PTR(const struct fact, fact, links)
		make_link(places, cache, fact);
	return cache;
}

int workspace_prepare(const struct policy *policy, enum fact_kind also, char ***environment,
		      int *ret_lock, struct error *err)
{
	g_autoptr(Places) places = places_new(policy->dirs, policy->profile->path);
	g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(setting_free);
	g_autofree char *tmp_path = places_path(places, "$TMP");
	g_autofree char *cache_path = places_path(places, "$CACHE");
	AUTO_CLOSE int tmp = -1;
	AUTO_CLOSE int cache = -1;

	if (is_mentioned(policy, tmp_path) && (tmp = open_private(tmp_path, err)) < 0)
		return tmp;
	if (is_mentioned(policy, cache_path) &&
	    (cache = prepare_cache(policy, places, cache_path, err)) < 0)
		return cache;
	add_settings(settings, policy, places, FACT_SET);
	if (also != FACT_SET)
		add_settings(settings, policy, places, also);
	FOR_EACH_PTR(const struct setting, setting, settings)
		*environment = apply(*environment, setting);
	*ret_lock = take_fd(&cache);
	return 0;
}
