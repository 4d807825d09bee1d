#include "agenttrace/policy/places.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/project.h"
#include "agenttrace/policy/repository.h"
#include "agenttrace/schema/review.h"
#include "policy/git_settings.h"
#include "policy/own_names.h"
#include "policy/scripts.h"
#include "policy/search.h"

#define TMP_PREFIX "agenttrace-tmp-"
#define NAME_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum {
	MOST_VALUES = 200,
	HASH_DIGITS = 12,
};

/* Each holds absolute patterns. */
struct variable {
	GPtrArray *values;
	GPtrArray *unused_defaults;
};

struct places {
	const struct dirs *dirs;
	char *profile;
	GHashTable *variables;
};

static void variable_free(void *data)
{
	struct variable *variable = data;

	g_ptr_array_unref(variable->values);
	g_ptr_array_unref(variable->unused_defaults);
	g_free(variable);
}

struct places *places_new(const struct dirs *dirs, const char *profile)
{
	struct places places = { dirs, g_strdup(profile), string_table_new(variable_free) };

	return g_memdup2(&places, sizeof(places));
}

void places_free(struct places *places)
{
	g_hash_table_unref(places->variables);
	g_free(places->profile);
	g_free(places);
}

static struct variable *add_variable(struct places *places, const char *name)
{
	struct variable *variable = g_new(struct variable, 1);

	*variable = (struct variable){ g_ptr_array_new_with_free_func(g_free),
				       g_ptr_array_new_with_free_func(g_free) };
	g_hash_table_insert(places->variables, g_strdup(name), variable);
	return variable;
}

static void add_glob(GPtrArray *values, const char *glob)
{
	if (values->len < MOST_VALUES &&
	    !g_ptr_array_find_with_equal_func(values, glob, g_str_equal, NULL))
		g_ptr_array_add(values, g_strdup(glob));
}

static void add_path(GPtrArray *values, const char *path)
{
	if (!path || *path != '/')
		return;

	g_autofree char *plain = g_canonicalize_filename(path + strspn(path, "/") - 1, NULL);
	g_autofree char *glob = glob_quote(plain);

	add_glob(values, glob);
}

char *places_cache_root(void)
{
	g_autofree char *root = dirs_cache_directory();

	return path_resolve(root, NULL, NULL) ?: g_steal_pointer(&root);
}

static char *tmp_root(void)
{
	const char *given = g_getenv("TMPDIR");
	bool is_usable = given && *given == '/' && g_file_test(given, G_FILE_TEST_IS_DIR);

	return path_resolve(is_usable ? given : "/tmp", NULL, NULL);
}

char *places_tmp_pattern(void)
{
	g_autofree char *root = tmp_root();

	return glob_join(root, "/" TMP_PREFIX "*");
}

/* Differs for each user, profile and project. */
static char *private_name(const struct places *places)
{
	g_autofree char *key = g_strdup_printf("%u//%s//%s", getuid(), places->profile,
					       places->dirs->project ?: "");
	char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);

	hash[HASH_DIGITS] = '\0';
	return hash;
}

static void find_cache(struct places *places, GPtrArray *values)
{
	if (!places->profile)
		return;

	g_autofree char *root = places_cache_root();
	g_autofree char *hash = private_name(places);
	g_autofree char *project = g_strndup(path_name(places->dirs->project ?: "none"), 32);
	/* Some tools split the options that name it at spaces. */
	g_autofree char *path =
		g_strdup_printf("%s/%s-%s", root, g_strcanon(project, NAME_BYTES "-", '_'), hash);

	add_path(values, path);
}

static void find_tmp(struct places *places, GPtrArray *values)
{
	if (!places->profile)
		return;

	g_autofree char *root = tmp_root();
	g_autofree char *hash = private_name(places);
	g_autofree char *path = g_strconcat(root, "/" TMP_PREFIX, hash, NULL);

	add_path(values, path);
}

static void find_home(struct places *places, GPtrArray *values)
{
	add_path(values, places->dirs->home);
}

static void find_project(struct places *places, GPtrArray *values)
{
	add_path(values, places->dirs->project);
}

static void find_above(struct places *places, GPtrArray *values)
{
	g_autofree char *directory = g_strdup(places->dirs->project);

	while (directory && path_to_parent(directory))
		add_path(values, directory);
}

static bool has_git(const char *directory)
{
	g_autofree char *git = g_build_filename(directory, ".git", NULL);

	return g_file_test(git, G_FILE_TEST_EXISTS);
}

/* Whether @directory could be some installed tool's, going by where it lies. */
static bool could_hold_a_tool(const struct dirs *dirs, const char *directory)
{
	g_autofree char *real = path_resolve(directory, NULL, NULL);

	return real && !path_is_within(dirs->home, real) && !dirs_is_temporary_root(real) &&
	       !path_is_within(real, dirs->project) && !path_is_within(directory, dirs->project) &&
	       !path_is_within(dirs->project, real) && !has_git(real) && !streq(real, "/usr") &&
	       !streq(real, "/usr/bin") && !streq(real, "/usr/sbin");
}

static void find_path_dirs(struct places *places, GPtrArray *values)
{
	g_auto(GStrv) entries = g_strsplit(g_getenv("PATH") ?: "", ":", -1);

	for (char **entry = entries; *entry; entry++)
		if (**entry == '/' && could_hold_a_tool(places->dirs, *entry))
			add_path(values, *entry);
}

/* ~/.local is laid out like a prefix too, but its share holds every application's data. */
static void find_prefixes(struct places *places, GPtrArray *values)
{
	g_autoptr(GPtrArray) directories = places_expand(places, "$PATH_DIRS", WHERE_IT_IS);
	g_autofree char *data = places_path(places, "$XDG_DATA_HOME");

	FOR_EACH_PTR(const char, glob, directories) {
		g_autofree char *prefix = glob_base(glob, NULL);

		if (streq(path_name(prefix), "bin") && path_to_parent(prefix) &&
		    !streq(path_name(prefix), ".local") && !path_is_within(data, prefix) &&
		    could_hold_a_tool(places->dirs, prefix))
			add_path(values, prefix);
	}
}

static void find_repository(struct places *places, GPtrArray *values)
{
	AUTO_REPOSITORY struct repository repository = repository_find(places->dirs);

	add_path(values, repository.common);
}

static void find_git_folder(struct places *places, GPtrArray *values)
{
	AUTO_REPOSITORY struct repository repository = repository_find(places->dirs);

	add_path(values, repository.own);
}

/* One reading of the configuration gives all these variables. */
static void find_git_settings(struct places *places, GPtrArray *values)
{
	g_autoptr(GPtrArray) global = places_expand(places, "$GIT_CONFIG_GLOBAL", WHERE_IT_IS);
	GPtrArray *found[GIT_NAMED_COUNT];

	for (size_t i = 0; i < GIT_NAMED_COUNT; i++) {
		const struct variable *variable =
			g_hash_table_lookup(places->variables, git_named_variables[i])
				?: add_variable(places, git_named_variables[i]);

		found[i] = variable->values;
	}
	git_settings_read(places->dirs, global, found);
}

static const struct built_in {
	const char *name;
	void (*find)(struct places *places, GPtrArray *values);
} built_ins[] = {
	{ "HOME", find_home },
	{ "PROJECT", find_project },
	{ "ABOVE", find_above },
	{ "CACHE", find_cache },
	{ "TMP", find_tmp },
	{ "PREFIXES", find_prefixes },
	{ "PATH_DIRS", find_path_dirs },
	{ "REPOSITORY", find_repository },
	{ "GIT_FOLDER", find_git_folder },
};

static bool is_named_by_git(const char *name)
{
	return g_strv_contains(git_named_variables, name);
}

static const struct built_in *find_built_in(const char *name)
{
	static const struct built_in from_git = { NULL, find_git_settings };

	FOR_EACH(built_in, built_ins)
		if (streq(built_in->name, name))
			return built_in;
	return is_named_by_git(name) ? &from_git : NULL;
}

static bool has_fact_on(enum fact_kind kind, const char *name)
{
	const GPtrArray *facts = packs_facts(kind);

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (streq(fact->words[1], name))
			return true;
	return false;
}

bool places_knows(const char *name)
{
	return find_built_in(name) || has_fact_on(FACT_WHERE, name) || has_fact_on(FACT_FIND, name);
}

bool places_is_of_project(const char *pattern)
{
	const GPtrArray *facts = packs_facts(FACT_FIND);
	g_autofree char *name = g_strndup(pattern + 1, strcspn(pattern + 1, "/"));

	FOR_EACH_PTR(const struct fact, fact, facts)
		if (streq(fact->words[1], name) && streq(*fact->words, "find-scripts"))
			return true;
	return is_named_by_git(name) || streq(name, "PROJECT") || streq(name, "GIT_FOLDER");
}

static void search_files(struct places *places, struct search *search, char *const *patterns)
{
	for (; *patterns; patterns++) {
		g_autoptr(GPtrArray) globs = places_expand(places, *patterns, WHERE_IT_IS);

		FOR_EACH_PTR(const char, glob, globs)
			search_in(search, glob);
	}
}

GPtrArray *places_search(struct places *places, const char *regex, char *const *patterns)
{
	AUTO_SEARCH struct search search = search_new(regex, false);

	search_files(places, &search, patterns);
	return g_ptr_array_ref(search.matches);
}

/* What a start-up file means by these depends on where it runs, or is not what a pack means. */
static bool depends_on_the_moment(const char *pattern)
{
	g_autofree char *name = g_strndup(pattern + 1, strcspn(pattern + 1, "/"));

	return *pattern == '$' && !streq(name, "HOME") &&
	       (find_built_in(name) || streq(name, "PWD") || streq(name, "OLDPWD"));
}

static void add_found(struct places *places, GPtrArray *values, const char *pattern)
{
	if (depends_on_the_moment(pattern))
		return;

	g_autoptr(GPtrArray) globs = places_expand(places, pattern, WHERE_IT_IS);

	FOR_EACH_PTR(const char, glob, globs) {
		g_autofree char *base = glob_base(glob, NULL);
		bool is_wide = path_is_within(places->dirs->home, base) &&
			       (glob_is_literal(glob) || strstr(glob, "/*") || strstr(glob, "/.*"));

		if (!is_wide && !path_is_within(base, "/dev") && !path_is_within(base, "/proc"))
			add_glob(values, glob);
	}
}

/* A line may search the files of its own variable, so it goes on until it finds no new one. */
static void apply_find(struct places *places, const struct fact *fact, GPtrArray *values)
{
	AUTO_SEARCH struct search search = search_new(fact->words[2], true);

	for (guint done = 0;;) {
		search_files(places, &search, fact->words + 3);
		if (done == search.matches->len)
			return;
		for (; done < search.matches->len; done++)
			add_found(places, values, search.matches->pdata[done]);
	}
}

/* A "commands" line may find only the parts of a file in which another is to look. */
static GPtrArray *commands_within(const struct fact *commands, GPtrArray *matches)
{
	if (!commands->words[3] || !matches->len)
		return g_ptr_array_ref(matches);

	g_autoptr(GRegex) regex =
		packs_regex(packs_commands_in(commands->words[3])->words[2], NULL);
	GPtrArray *inner = g_ptr_array_new_with_free_func(g_free);

	FOR_EACH_PTR(const char, part, matches)
		packs_add_matches(regex, part, inner);
	return inner;
}

static void find_scripts(struct places *places, const struct fact *fact, GPtrArray *values)
{
	const struct fact *how = packs_commands_in(fact->words[2]);
	AUTO_SEARCH struct search search = search_new(how->words[2], false);

	search.largest_file = LARGEST_REVIEWED_FILE;
	search_files(places, &search, fact->words + 3);

	g_autoptr(GPtrArray) commands = commands_within(how, search.matches);

	FOR_EACH_PTR(const char, command, commands) {
		g_autoptr(GPtrArray) scripts =
			scripts_in(command, places->dirs->home, places->dirs->project);

		FOR_EACH_PTR(const char, script, scripts)
			add_path(values, script);
	}
}

static void find_package(struct places *places, const struct fact *fact, GPtrArray *values)
{
	g_autoptr(GPtrArray) globs = places_expand(places, fact->words[2], WHERE_IT_IS);

	FOR_EACH_PTR(const char, glob, globs) {
		g_autofree char *script = glob_base(glob, NULL);
		g_autofree char *package = scripts_package_of(script, places->dirs->home);

		add_path(values, package);
	}
}

static void find_own(struct places *places, const struct fact *fact, GPtrArray *values)
{
	g_autoptr(GPtrArray) globs = places_expand(places, fact->words[3], WHERE_IT_IS);
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);

	FOR_EACH_PTR(const char, glob, globs)
		own_names_find(places->dirs, fact->words[2], glob, found);
	FOR_EACH_PTR(const char, glob, found)
		add_glob(values, glob);
}

static void add_defaults(struct places *places, const struct fact *fact, struct variable *variable,
			 bool is_moved)
{
	for (char **pattern = fact->words + 2; *pattern; pattern++) {
		g_autoptr(GPtrArray) here = places_expand(places, *pattern, WHERE_IT_IS);
		g_autoptr(GPtrArray) all = places_expand(places, *pattern, WHEREVER_IT_MAY_BE);

		FOR_EACH_PTR(const char, glob, all) {
			bool is_used = !is_moved && g_ptr_array_find_with_equal_func(
							    here, glob, g_str_equal, NULL);

			add_glob(is_used ? variable->values : variable->unused_defaults, glob);
		}
	}
}

/* The environment comes first, then what files say, and then the defaults. */
static void look_up(struct places *places, const char *name, struct variable *variable)
{
	const GPtrArray *finds = packs_facts(FACT_FIND), *wheres = packs_facts(FACT_WHERE);
	/* As in GOPATH, and in TMUX, where numbers follow the path. */
	g_auto(GStrv) given = g_strsplit_set(g_getenv(name) ?: "", ":,", -1);

	/* GIT_CONFIG_GLOBAL=/dev/null names no file of git's. */
	for (char **path = given; *path; path++)
		if (!path_is_within(*path, "/dev") || path_is_within(*path, "/dev/shm"))
			add_path(variable->values, *path);
	FOR_EACH_PTR(const struct fact, fact, finds) {
		if (!streq(fact->words[1], name))
			continue;
		if (streq(*fact->words, "find-scripts"))
			find_scripts(places, fact, variable->values);
		else if (streq(*fact->words, "find-own"))
			find_own(places, fact, variable->values);
		else if (streq(*fact->words, "find-package"))
			find_package(places, fact, variable->values);
		else
			apply_find(places, fact, variable->values);
	}

	bool is_moved = variable->values->len;

	FOR_EACH_PTR(const struct fact, fact, wheres)
		if (streq(fact->words[1], name))
			add_defaults(places, fact, variable, is_moved);
}

/* It is in the table before it is looked up, so one that is defined by itself does not loop. */
static const struct variable *variable_called(struct places *places, const char *name)
{
	struct variable *variable = g_hash_table_lookup(places->variables, name);

	if (variable)
		return variable;
	variable = add_variable(places, name);
	if (find_built_in(name))
		find_built_in(name)->find(places, variable->values);
	else
		look_up(places, name, variable);
	return variable;
}

void places_define(struct places *places, const char *name, const char *path)
{
	add_path(add_variable(places, name)->values, path);
}

static void add_joined(GPtrArray *globs, const GPtrArray *values, const char *rest)
{
	FOR_EACH_PTR(const char, value, values)
		g_ptr_array_add(globs,
				g_strconcat(*rest && streq(value, "/") ? "" : value, rest, NULL));
}

GPtrArray *places_expand(struct places *places, const char *pattern, enum reach reach)
{
	GPtrArray *globs = g_ptr_array_new_with_free_func(g_free);
	const char *rest = strchrnul(pattern, '/');

	if (*pattern == '/') {
		g_ptr_array_add(globs, g_strdup(pattern));
		return globs;
	}

	g_autofree char *name = *pattern == '~' && rest == pattern + 1
					? g_strdup("HOME")
					: g_strndup(pattern + 1, (size_t)(rest - pattern - 1));
	const struct variable *variable = variable_called(places, name);

	add_joined(globs, variable->values, rest);
	if (reach == WHEREVER_IT_MAY_BE)
		add_joined(globs, variable->unused_defaults, rest);
	return globs;
}

char *places_path(struct places *places, const char *pattern)
{
	g_autoptr(GPtrArray) globs = places_expand(places, pattern, WHERE_IT_IS);

	return globs->len ? glob_base(globs->pdata[0], NULL) : NULL;
}

char *places_substitute(struct places *places, const char *text)
{
	g_autoptr(GString) out = g_string_new(NULL);

	while (*text) {
		size_t length = *text == '$' ? strspn(text + 1, NAME_BYTES) : 0;
		g_autofree char *part = g_strndup(text, length + 1);
		g_autofree char *value = length ? places_path(places, part) : g_strdup(part);

		if (!value)
			return NULL;
		g_string_append(out, value);
		text += length + 1;
	}
	return g_strdup(out->str);
}
