#include "learner/export/mount_list.h"

#include "agenttrace/common/path.h"
#include "agenttrace/common/text.h"

/* Every launcher has a /tmp of its own, so a mount of the root does not show ours. */
static bool holds(const char *directory, const char *path)
{
	return path_is_within(path, directory) &&
	       !(streq(directory, "/") && path_is_within(path, "/tmp"));
}

bool any_holds(const GPtrArray *directories, const char *path)
{
	FOR_EACH_PTR(const char, directory, directories)
		if (holds(directory, path))
			return true;
	return false;
}

bool mount_list_shows(const struct mount_list *mounts, const char *path)
{
	return any_holds(mounts->readable, path) || any_holds(mounts->writable, path);
}

bool is_free_of_symlinks(const char *path)
{
	g_autofree char *real = path_resolve(path, NULL, NULL);

	return streq(real, path);
}

#define LISTS(mounts)                                                                              \
	{                                                                                          \
		&(mounts)->readable, &(mounts)->writable, &(mounts)->directories,                  \
			&(mounts)->symlinks, &(mounts)->pinned, &(mounts)->frozen,                 \
			&(mounts)->masked, &(mounts)->hidden, &(mounts)->private                   \
	}

struct mount_list *mount_list_new(void)
{
	struct mount_list *mounts = g_new0(struct mount_list, 1);
	GPtrArray **lists[] = LISTS(mounts);

	FOR_EACH(list, lists)
		**list = g_ptr_array_new_with_free_func(g_free);
	mounts->swapped = string_table_new(g_free);
	mounts->copies = string_table_new((GDestroyNotify)g_bytes_unref);
	return mounts;
}

static int compare_mounts(const void *first, const void *second)
{
	const struct mount *a = first, *b = second;

	return strcmp(a->path, b->path) ?: (int)b->kind - (int)a->kind;
}

GArray *mount_list_in_order(const struct mount_list *mounts)
{
	const struct {
		const GPtrArray *paths;
		enum mount_kind kind;
	} lists[] = {
		{ mounts->directories, MOUNT_DIRECTORY }, { mounts->symlinks, MOUNT_SYMLINK },
		{ mounts->private, MOUNT_PRIVATE },	  { mounts->writable, MOUNT_WRITABLE },
		{ mounts->pinned, MOUNT_WRITABLE },	  { mounts->readable, MOUNT_READ_ONLY },
		{ mounts->frozen, MOUNT_READ_ONLY },	  { mounts->masked, MOUNT_MASKED },
		{ mounts->hidden, MOUNT_HIDDEN },
	};
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct mount));
	GHashTableIter swaps;

	FOR_EACH(list, lists)
		FOR_EACH_PTR(const char, path, list->paths)
			g_array_append_vals(all, &(struct mount){ path, list->kind, path }, 1);
	g_hash_table_iter_init(&swaps, mounts->swapped);
	for (void *path, *source; g_hash_table_iter_next(&swaps, &path, &source);)
		g_array_append_vals(all, &(struct mount){ path, MOUNT_SWAPPED, source }, 1);
	g_array_sort(all, compare_mounts);
	for (guint i = all->len; i-- > 1;)
		if (streq(g_array_index(all, struct mount, i).path,
			  g_array_index(all, struct mount, i - 1).path))
			g_array_remove_index(all, i);
	return all;
}

void mount_list_free(struct mount_list *mounts)
{
	GPtrArray **lists[] = LISTS(mounts);

	FOR_EACH(list, lists)
		g_ptr_array_unref(**list);
	g_hash_table_unref(mounts->swapped);
	g_hash_table_unref(mounts->copies);
	g_free(mounts);
}

int mount_list_check_path(const char *path, const char *unfit, struct error *err)
{
	g_autofree char *printable = text_printable(path);

	if (streq(printable, path) && !g_regex_match_simple(unfit, path, 0, 0))
		return 0;
	error_set(err, -EINVAL, "it would misread a character in the path %s", printable);
	return error_hint(err, -EINVAL,
			  "rename it, take its rule out of the profile, or export as bwrap");
}

int mount_list_check(const struct mount_list *mounts, const char *unfit, struct error *err)
{
	const GPtrArray *lists[] = { mounts->readable, mounts->writable, mounts->frozen,
				     mounts->hidden };

	FOR_EACH(list, lists)
		FOR_EACH_PTR(const char, path, *list)
			if (mount_list_check_path(path, unfit, err) < 0)
				return -EINVAL;
	return 0;
}
