#include "learner/export/mount_links.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"

struct search {
	struct mount_list *mounts;
	GHashTable *above; /* the directories on the way to something that is shown */
	GHashTable *links;
};

static void add_link(const struct search *search, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) && is_free_of_symlinks(directory) &&
	    !mount_list_shows(search->mounts, path) && !export_model_is_provided(path))
		g_hash_table_add(search->links, g_strdup(path));
}

static bool note_link(const char *link, void *chain)
{
	g_ptr_array_add(chain, g_strdup(link));
	return true;
}

static void add_links_if_useful(const char *path, void *data)
{
	const struct search *search = data;
	g_autoptr(GPtrArray) chain = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *real = path_resolve(path, note_link, chain);

	if (chain->len && real &&
	    (mount_list_shows(search->mounts, real) || g_hash_table_contains(search->above, real)))
		FOR_EACH_PTR(const char, link, chain)
			add_link(search, link);
}

static void search_directory(const struct search *search, const char *directory)
{
	g_autofree char *entries = glob_join(directory, "/*");

	if (!dirs_is_temporary_root(directory) && !mount_list_shows(search->mounts, directory))
		glob_expand(entries, add_links_if_useful, (void *)search);
}

static void note_above(GHashTable *above, const GPtrArray *paths)
{
	FOR_EACH_PTR(const char, path, paths) {
		g_autofree char *directory = g_strdup(path);

		while (path_to_parent(directory))
			g_hash_table_add(above, g_strdup(directory));
	}
}

void mount_links_add(struct mount_list *mounts, const struct policy *policy)
{
	g_autoptr(GHashTable) above = string_table_new(NULL);
	g_autoptr(GHashTable) links = string_table_new(NULL);
	g_auto(GStrv) usual = packs_names("link-folder");
	g_auto(GStrv) on_path = g_strsplit(g_getenv("PATH") ?: "", ":", -1);
	struct search search = { mounts, above, links };
	GHashTableIter each;

	FOR_EACH_PTR(const char, link, mounts->symlinks)
		add_link(&search, link);
	FOR_EACH_PTR(const char, link, policy->links)
		add_link(&search, link);
	add_link(&search, g_get_home_dir());

	note_above(above, mounts->readable);
	note_above(above, mounts->writable);
	g_hash_table_iter_init(&each, above);
	for (void *directory; g_hash_table_iter_next(&each, &directory, NULL);)
		search_directory(&search, directory);
	for (char **directory = usual; *directory; directory++)
		search_directory(&search, *directory);
	for (char **directory = on_path; *directory; directory++) {
		if (**directory != '/')
			continue;
		add_links_if_useful(*directory, &search);
		search_directory(&search, *directory);
	}

	g_ptr_array_set_size(mounts->symlinks, 0);
	g_hash_table_iter_init(&each, links);
	for (void *link; g_hash_table_iter_next(&each, &link, NULL);)
		g_ptr_array_add(mounts->symlinks, g_strdup(link));
	g_ptr_array_sort(mounts->symlinks, compare_strings);
}
