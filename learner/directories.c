#include "learner/directories.h"

#include <fts.h>

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

enum {
	MOST_FILES_LOOKED_AT = 1000,
	FEWEST_FILES_FOR_TREE = 12,
};

static void keep_first(const void *value, void *data)
{
	const struct path_class *class = value, **first = data;

	if (!*first || class->nature < (*first)->nature)
		*first = class;
}

const struct path_class *directory_known_as(const struct widener *w, const char *path)
{
	const struct path_class *row = NULL;

	glob_index_match(w->known, path, keep_first, &row);
	return row;
}

bool directory_is_a(const struct widener *w, const char *path, enum nature nature)
{
	const struct path_class *row = directory_known_as(w, path);

	return row && row->nature == nature;
}

bool directory_is_shared(const struct widener *w, const char *directory)
{
	return path_is_within(w->dirs->home, directory) || dirs_is_temporary_root(directory) ||
	       directory_is_a(w, directory, NATURE_SHARED) ||
	       directory_is_a(w, directory, NATURE_PERSONAL) || path_is_within(directory, "/etc") ||
	       directory == strrchr(directory, '/');
}

char *directory_outermost(struct widener *w, const char *path, directory_test *test)
{
	g_autofree char *directory = g_strdup(path);
	char *found = NULL;

	do {
		if (test(w, directory)) {
			g_free(found);
			found = g_strdup(directory);
		}
	} while (path_to_parent(directory));
	return found;
}

bool directory_is_known_software(struct widener *w, const char *directory)
{
	/* A variable such as JAVA_HOME can name any directory. */
	return directory_is_a(w, directory, NATURE_SOFTWARE) &&
	       !path_is_within(w->dirs->home, directory);
}

bool directory_was_created(struct widener *w, const char *directory)
{
	const struct use *use = usage_find(w->usage, directory);

	return use && use->created && use->is_directory && !directory_is_shared(w, directory);
}

static bool has_entry(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Remembers @find(directory), a number of 0 or more, under @topic. */
static int fact(struct widener *w, char topic, const char *directory,
		int (*find)(struct widener *w, const char *directory))
{
	g_autofree char *key = g_strdup_printf("%c%s", topic, directory);
	void *value;

	if (!g_hash_table_lookup_extended(w->facts, key, NULL, &value)) {
		value = GINT_TO_POINTER(find(w, directory));
		g_hash_table_insert(w->facts, g_steal_pointer(&key), value);
	}
	return GPOINTER_TO_INT(value);
}

static int looks_like_prefix(struct widener *w, const char *directory)
{
	return has_entry(directory, "bin") && has_entry(directory, "lib") &&
	       !has_entry(directory, ".git");
}

bool directory_is_other_software(struct widener *w, const char *directory)
{
	const struct use *use = usage_find(w->usage, directory);

	if (directory_is_shared(w, directory) || (use && (use->created || !use->is_directory)))
		return false;
	return streq(path_name(directory), "node_modules") ||
	       fact(w, 'p', directory, looks_like_prefix);
}

bool directory_is_state(struct widener *w, const char *directory)
{
	const struct use *use = usage_find(w->usage, directory);

	return (!use || use->is_directory) && directory_is_a(w, directory, NATURE_STATE);
}

bool directory_is_named_for_a_program(const struct widener *w, const char *directory)
{
	const char *name = path_name(directory);

	return g_hash_table_contains(w->usage->programs, name + (*name == '.'));
}

/*
 * If the session read every file below @directory, returns their number plus one, so that an empty
 * directory differs from 0, which means that some file was not read.
 */
static int count_if_all_read(struct widener *w, const char *directory)
{
	const struct use *listed = usage_find(w->usage, directory);
	g_autoptr(GDir) dir = listed && !directory_is_shared(w, directory)
				      ? g_dir_open(directory, 0, NULL)
				      : NULL;
	int count = 1;

	if (!dir)
		return 0;
	for (const char *name; (name = g_dir_read_name(dir));) {
		g_autofree char *path = g_build_filename(directory, name, NULL);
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

bool directory_was_read_whole(struct widener *w, const char *directory)
{
	return fact(w, 'r', directory, count_if_all_read) > FEWEST_FILES_FOR_TREE;
}

static int files_first(const FTSENT **a, const FTSENT **b)
{
	return ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D);
}

void directory_each_unguarded(const struct widener *w, char *directory, enum rule_kind kind,
			      bool (*visit)(const char *path, const struct stat *st, void *data),
			      void *data)
{
	FTS *tree =
		fts_open((char *[]){ directory, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, files_first);
	int count = 0;

	for (const FTSENT *entry;
	     tree && count < MOST_FILES_LOOKED_AT && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_F || policy_guard_on(w->policy, kind, entry->fts_path))
			continue;
		count++;
		if (!visit(entry->fts_path, entry->fts_statp, data))
			break;
	}
	if (tree)
		fts_close(tree);
}
