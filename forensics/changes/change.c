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
