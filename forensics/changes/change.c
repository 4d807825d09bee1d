#include "forensics/changes/change.h"

struct change *change_at(const struct changes *changes, const char *path)
{
	return g_hash_table_lookup(changes->by_path, path);
}

struct change *change_parent(const struct changes *changes, const struct change *change)
{
	g_autofree char *directory = g_path_get_dirname(change->path);

	return change_at(changes, directory);
}

void change_free(void *data)
{
	struct change *change = data;

	g_array_unref(change->runs);
	g_clear_pointer(&change->single_runs, g_array_unref);
	g_slist_free(change->sources);
	g_free(change);
}
