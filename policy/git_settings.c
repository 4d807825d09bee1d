#include "policy/git_settings.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/repository.h"
#include "agenttrace/schema/review.h"
#include "policy/scripts.h"
#include "policy/settings/entries.h"

enum {
	DEEPEST_INCLUDE = 10, /* as in git */
	MOST_FILES = 1000,
};

const char *const git_named_variables[GIT_NAMED_COUNT + 1] = {
	[GIT_NAMED_HOOKS] = "GIT_NAMED_HOOKS",
	[GIT_NAMED_RELATIVE_HOOKS] = "GIT_RELATIVE_HOOKS",
	[GIT_NAMED_AT_STATUS] = "GIT_NAMED_AT_STATUS",
	[GIT_NAMED_SCRIPTS] = "GIT_NAMED_SCRIPTS",
	[GIT_NAMED_SUBMODULES] = "SUBMODULES",
};

struct reading {
	const char *home;
	GPtrArray **found;
	int files_left;
};

static void add(const struct reading *reading, enum git_named kind, const char *start,
		const char *path)
{
	g_autofree char *quoted = glob_quote(path);
	g_autofree char *glob = g_strconcat(start, quoted, NULL);

	if (!g_ptr_array_find_with_equal_func(reading->found[kind], glob, g_str_equal, NULL))
		g_ptr_array_add(reading->found[kind], g_steal_pointer(&glob));
}

/* A ".." is taken after the symlinks before it, as the kernel does. */
static char *path_of(const struct reading *reading, const char *value, const char *from)
{
	bool is_in_home = g_str_has_prefix(value, "~/");
	g_autofree char *path = g_build_filename(is_in_home	 ? reading->home
						 : *value == '/' ? "/"
								 : from,
						 value + is_in_home, NULL);
	const char *last_up = g_strrstr(path, "/../");
	g_autofree char *start =
		last_up ? g_strndup(path, (size_t)(last_up - path) + strlen("/..")) : NULL;
	g_autofree char *real = start ? path_resolve(start, NULL, NULL) : NULL;

	return g_canonicalize_filename(real ? last_up + strlen("/../") : path, real);
}

static void add_hooks(const struct reading *reading, const char *value, const char *top)
{
	g_autofree char *path = path_of(reading, value, top);
	const char *below = *value == '/' ? NULL : path_after(path, top);

	if (!path_is_within(top, path) && !path_is_within(path, "/dev"))
		add(reading, GIT_NAMED_HOOKS, "", path);
	if (below)
		add(reading, GIT_NAMED_RELATIVE_HOOKS, "/**", below);
}

static void add_scripts(const struct reading *reading, const struct entry *entry, const char *top)
{
	g_autoptr(GPtrArray) scripts = scripts_in(entry->value, reading->home, top);
	bool at_status = packs_name_has_role(entry->key, "git-status-command");

	FOR_EACH_PTR(const char, script, scripts) {
		add(reading, at_status ? GIT_NAMED_AT_STATUS : GIT_NAMED_SCRIPTS, "", script);
		/* `git status` goes into any worktree that is added as a submodule. */
		if (at_status && path_is_within(script, top) && !strstr(script, "/.git/"))
			add(reading, GIT_NAMED_AT_STATUS, "/**", path_after(script, top));
	}
}

static GPtrArray *entries_in(struct reading *reading, const char *path)
{
	g_autofree char *text =
		reading->files_left-- > 0 ? file_read_text(path, LARGEST_REVIEWED_FILE) : NULL;
	g_autoptr(GBytes) content = g_bytes_new_static(text, text ? strlen(text) : 0);

	return entries_parse("git-config", content) ?: entries_new();
}

/* The condition of an includeIf is not looked at, as a session can change the branch. */
static void read_file(struct reading *reading, const char *path, const char *top, int depth)
{
	g_autoptr(GPtrArray) entries = entries_in(reading, path);
	g_autofree char *directory = g_path_get_dirname(path);

	FOR_EACH_PTR(const struct entry, entry, entries) {
		if (!*entry->value)
			continue;
		if (wildcard_match("include*.path", entry->key)) {
			g_autofree char *included = path_of(reading, entry->value, directory);

			if (path_is_within(top, included))
				continue;
			add(reading, GIT_NAMED_AT_STATUS, "", included);
			if (depth < DEEPEST_INCLUDE)
				read_file(reading, included, top, depth + 1);
		} else if (streq(entry->key, "core.hookspath")) {
			add_hooks(reading, entry->value, top);
		} else if (packs_name_has_role(entry->key, "git-command")) {
			add_scripts(reading, entry, top);
		}
	}
}

static void read_in(struct reading *reading, const char *folder, const char *name, const char *top)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	read_file(reading, path, top, 0);
}

/* Where such a link leads is guarded through it. */
static void add_if_symlink(const char *hook, void *reading)
{
	if (g_file_test(hook, G_FILE_TEST_IS_SYMLINK))
		add(reading, GIT_NAMED_SCRIPTS, "", hook);
}

static void read_submodule(const char *folder, void *reading)
{
	g_autofree char *work_tree = repository_work_tree(folder);
	g_autofree char *hooks = glob_join(folder, "/hooks/*");

	if (!work_tree)
		return;
	add(reading, GIT_NAMED_SUBMODULES, "", work_tree);
	read_in(reading, folder, "config", work_tree);
	read_in(reading, folder, "config.worktree", work_tree);
	glob_expand(hooks, add_if_symlink, reading);
}

void git_settings_read(const struct dirs *dirs, const GPtrArray *global,
		       GPtrArray *found[GIT_NAMED_COUNT])
{
	struct reading reading = { dirs->home, found, MOST_FILES };

	if (!dirs->project)
		return;

	AUTO_REPOSITORY struct repository repository = repository_of(dirs);

	FOR_EACH_PTR(const char, glob, global) {
		g_autofree char *path = glob_base(glob, NULL);

		read_file(&reading, path, dirs->project, 0);
	}
	read_in(&reading, repository.common, "config", dirs->project);
	read_in(&reading, repository.own, "config.worktree", dirs->project);
	repository_each_submodule(repository.own, read_submodule, &reading);
}
