#include "learner/directories.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

enum {
	FEWEST_FILES_FOR_TREE = 12,
};

static void keep_first(const void *row, void *data)
{
	const void **first = data;

	if (!*first || row < *first)
		*first = row;
}

const struct known_place *folder_known_as(const struct widener *w, const char *path)
{
	const void *row = NULL;

	glob_index_match(w->known, path, keep_first, &row);
	return row;
}

static bool is_a(const struct widener *w, const char *path, enum nature nature)
{
	const struct known_place *row = folder_known_as(w, path);

	return row && row->nature == nature;
}

bool folder_is_shared(const struct widener *w, const char *folder)
{
	return path_is_within(w->places->home, folder) || places_is_temporary_root(folder) ||
	       is_a(w, folder, NATURE_SHARED) || path_is_within(folder, "/etc") ||
	       folder == strrchr(folder, '/');
}

char *folder_outermost(struct widener *w, const char *path, folder_test *test)
{
	g_autofree char *folder = g_strdup(path);
	char *found = NULL;

	do {
		if (test(w, folder)) {
			g_free(found);
			found = g_strdup(folder);
		}
	} while (path_to_parent(folder));
	return found;
}

bool folder_is_known_software(struct widener *w, const char *folder)
{
	return is_a(w, folder, NATURE_SOFTWARE);
}

bool folder_was_created(struct widener *w, const char *folder)
{
	const struct use *use = usage_find(w->usage, folder);

	return use && use->created && use->is_folder && !folder_is_shared(w, folder);
}

static bool has_entry(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Remembers @find(folder), a number of 0 or more, under @topic. */
static int fact(struct widener *w, char topic, const char *folder,
		int (*find)(struct widener *w, const char *folder))
{
	g_autofree char *key = g_strdup_printf("%c%s", topic, folder);
	void *value;

	if (!g_hash_table_lookup_extended(w->facts, key, NULL, &value)) {
		value = GINT_TO_POINTER(find(w, folder));
		g_hash_table_insert(w->facts, g_steal_pointer(&key), value);
	}
	return GPOINTER_TO_INT(value);
}

static int looks_like_prefix(struct widener *w, const char *folder)
{
	return has_entry(folder, "bin") && has_entry(folder, "lib") && !has_entry(folder, ".git");
}

bool folder_is_other_software(struct widener *w, const char *folder)
{
	const struct use *use = usage_find(w->usage, folder);

	if (folder_is_shared(w, folder) || (use && (use->created || !use->is_folder)))
		return false;
	return streq(path_name(folder), "node_modules") || fact(w, 'p', folder, looks_like_prefix);
}

bool folder_is_state(struct widener *w, const char *folder)
{
	const struct use *use = usage_find(w->usage, folder);

	return (!use || use->is_folder) && is_a(w, folder, NATURE_STATE);
}

bool folder_is_named_for_a_program(const struct widener *w, const char *folder)
{
	const char *name = path_name(folder);

	return g_hash_table_contains(w->usage->programs, name + (*name == '.'));
}

/* One more than the number of files below @folder if the session read them all, and else 0. */
static int count_if_all_read(struct widener *w, const char *folder)
{
	const struct use *listed = usage_find(w->usage, folder);
	g_autoptr(GDir) dir =
		listed && !folder_is_shared(w, folder) ? g_dir_open(folder, 0, NULL) : NULL;
	int count = 1;

	if (!dir)
		return 0;
	for (const char *name; (name = g_dir_read_name(dir));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		struct stat st;

		if (lstat(path, &st) < 0 || S_ISLNK(st.st_mode))
			continue;

		int found = S_ISDIR(st.st_mode) ? fact(w, 'r', path, count_if_all_read)
						: 2 * (usage_find(w->usage, path) != NULL);

		if (!found)
			return 0;
		count += found - 1;
	}
	return count;
}

bool folder_was_read_whole(struct widener *w, const char *folder)
{
	return fact(w, 'r', folder, count_if_all_read) > FEWEST_FILES_FOR_TREE;
}
