#include "learner/export/copies.h"

#include <fcntl.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"

enum {
	LARGEST_COPIED_FILE = 1 << 20,
};

char *copies_of_masked(const struct mount_list *mounts, const char *scratch, const char *path)
{
	guint index = 0;

	g_ptr_array_find_with_equal_func(mounts->masked, path, g_str_equal, &index);
	return g_strdup_printf("%s/masked-%u", scratch, index);
}

static int write_copy(const char *copy, const char *original, GBytes *content)
{
	struct stat st = { .st_mode = 0600 };

	stat(original, &st);

	AUTO_CLOSE int fd = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, st.st_mode & 0777);

	return fd < 0 ? -errno : file_write(fd, content);
}

/* Fails unless the copy is whole, as a hook that is left out would silently not run. */
static bool copy_folder(const struct mount_list *mounts, const char *folder, const char *copy)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

	if (!entries || mkdir(copy, 0700) < 0)
		return false;
	for (const char *name; (name = g_dir_read_name(entries));) {
		g_autofree char *from = g_build_filename(folder, name, NULL);
		g_autofree char *to = g_build_filename(copy, name, NULL);
		g_autoptr(GBytes) content = file_read_path(from, LARGEST_COPIED_FILE);

		if (!content || any_holds(mounts->hidden, from) ||
		    any_holds(mounts->masked, from) || write_copy(to, from, content) < 0)
			return false;
	}
	return true;
}

static void add_folder(struct mount_list *mounts, struct places *places, const char *spelled,
		       const char *scratch)
{
	g_autofree char *folder = places_path(places, spelled);
	g_autofree char *copy =
		g_strdup_printf("%s/copy-%u", scratch, g_hash_table_size(mounts->swapped));

	if (folder && is_free_of_symlinks(folder) && any_holds(mounts->frozen, folder) &&
	    !any_holds(mounts->hidden, folder) && copy_folder(mounts, folder, copy))
		g_hash_table_insert(mounts->swapped, g_steal_pointer(&folder),
				    g_steal_pointer(&copy));
	else
		tree_remove(AT_FDCWD, copy);
}

int copies_make(const struct export_model *model, struct mount_list *mounts, const char *scratch,
		struct error *err)
{
	const struct policy *policy = model->policy;
	g_autoptr(Places) places = places_new(policy->dirs, policy->profile->path);
	g_autoptr(GPtrArray) folders = packs_facts_in(policy->packs, FACT_EXPORT_COPY);

	FOR_EACH_PTR(const char, path, mounts->masked) {
		g_autofree char *copy = copies_of_masked(mounts, scratch, path);
		int r = write_copy(copy, path, g_hash_table_lookup(mounts->copies, path));

		if (r < 0)
			return error_errno(err, r, "cannot write %s", copy);
	}
	FOR_EACH_PTR(const struct fact, fact, folders)
		add_folder(mounts, places, fact->words[1], scratch);
	return 0;
}
