#include "agenttrace/policy/repository.h"

#include "agenttrace/common/files.h"
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/schema/review.h"
#include "policy/settings/entries.h"

static char *read_in(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	char *text = g_file_test(path, G_FILE_TEST_IS_SYMLINK)
			     ? NULL
			     : file_read_text(path, LARGEST_REVIEWED_FILE);

	return text ? g_strchomp(text) : NULL;
}

/* No symlink is followed, as a session could put one where a deleted worktree was. */
static bool leads_to(const char *pointer, const char *from, const char *path)
{
	g_autofree char *plain = pointer ? g_canonicalize_filename(pointer, from) : NULL;

	return streq(plain, path);
}

static char *common_of_worktree(const char *own, const char *project)
{
	g_autofree char *back = read_in(own, "gitdir");
	g_autofree char *link = g_build_filename(project, ".git", NULL);

	if (!glob_match("/*/**/worktrees/*", own) || !leads_to(back, own, link))
		return NULL;
	return g_canonicalize_filename("../..", own);
}

char *repository_setting(const char *folder, const char *key)
{
	g_autofree char *config = read_in(folder, "config");
	g_autoptr(GPtrArray) entries = config ? git_config_entries(config) : NULL;
	const char *value = NULL;

	if (!entries)
		return NULL;
	FOR_EACH_PTR(const struct entry, entry, entries)
		value = streq(entry->key, key) ? entry->value : value;
	return g_strdup(value);
}

char *repository_work_tree(const char *folder)
{
	g_autofree char *value = repository_setting(folder, "core.worktree");

	return value ? g_canonicalize_filename(value, folder) : NULL;
}

static char *common_of_submodule(const char *own, const char *project)
{
	g_autofree char *back = strstr(own, "/modules/") ? repository_work_tree(own) : NULL;

	return streq(back, project) ? g_strdup(own) : NULL;
}

static bool is_git_folder(const char *directory)
{
	static const char *const names[] = { "HEAD", "objects", "refs" };

	FOR_EACH(name, names) {
		g_autofree char *path = g_build_filename(directory, *name, NULL);

		if (!g_file_test(path, G_FILE_TEST_EXISTS))
			return false;
	}
	return true;
}

static void note_symlink(const char *path, void *found)
{
	*(bool *)found |= g_file_test(path, G_FILE_TEST_IS_SYMLINK);
}

/*
 * A session can make up a git folder wherever it may write, with "objects" a link to anywhere. No
 * rule follows a link in a .git, but elsewhere one might.
 */
static bool could_mislead(const char *common)
{
	g_autofree char *entries = glob_join(common, "/*");
	bool has_symlink = false;

	if (!streq(path_name(common), ".git"))
		glob_expand(entries, note_symlink, &has_symlink);
	return has_symlink;
}

struct repository repository_find(const struct dirs *dirs)
{
	static const char prefix[] = "gitdir: ";
	g_autofree char *text = dirs->project ? read_in(dirs->project, ".git") : NULL;

	if (!text || !g_str_has_prefix(text, prefix))
		return (struct repository){ 0 };

	g_autofree char *spelled = g_canonicalize_filename(text + strlen(prefix), dirs->project);
	g_autofree char *own = path_resolve(spelled, NULL, NULL);
	g_autofree char *common = !own ? NULL : common_of_worktree(own, dirs->project) ?: common_of_submodule(own, dirs->project);

	if (!common || !is_git_folder(common) || path_is_within(dirs->project, own) ||
	    could_mislead(common))
		return (struct repository){ 0 };
	return (struct repository){ g_steal_pointer(&own), g_steal_pointer(&common) };
}

struct repository repository_of(const struct dirs *dirs)
{
	struct repository repository = repository_find(dirs);

	repository.own = repository.own ?: g_build_filename(dirs->project, ".git", NULL);
	repository.common = repository.common ?: g_strdup(repository.own);
	return repository;
}

char *repository_main_checkout(const struct dirs *dirs)
{
	AUTO_REPOSITORY struct repository repository = repository_find(dirs);

	return repository.common && streq(path_name(repository.common), ".git")
		       ? g_path_get_dirname(repository.common)
		       : NULL;
}

struct submodule_visit {
	void (*visit)(const char *folder, void *data);
	void *data;
};

/* A submodule's name can have slashes in it. */
static void look_for_submodules(const char *path, void *data)
{
	const struct submodule_visit *how = data;

	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
		return;

	bool is_one = is_git_folder(path);
	g_autofree char *entries = glob_join(path, is_one ? "/modules/*" : "/*");

	if (is_one)
		how->visit(path, how->data);
	glob_expand(entries, look_for_submodules, data);
}

void repository_each_submodule(const char *folder, void (*visit)(const char *folder, void *data),
			       void *data)
{
	g_autofree char *entries = glob_join(folder, "/modules/*");

	glob_expand(entries, look_for_submodules, &(struct submodule_visit){ visit, data });
}

void repository_clear(struct repository *repository)
{
	g_free(repository->own);
	g_free(repository->common);
}
