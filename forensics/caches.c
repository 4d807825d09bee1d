#include "forensics/caches.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/file.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/places.h"

GPtrArray *caches_list(void)
{
	g_autofree char *root = places_cache_root();
	g_autoptr(GDir) dir = g_dir_open(root, 0, NULL);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		g_ptr_array_add(paths, g_build_filename(root, name, NULL));
	return paths;
}

uint64_t cache_size(const char *path)
{
	FTS *tree = fts_open((char *[]){ (char *)path, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	uint64_t size = 0;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
			size += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE;
	if (tree)
		fts_close(tree);
	return size;
}

int cache_lock(const char *path)
{
	AUTO_CLOSE int fd = open_without_symlinks(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0, 0);

	return fd < 0 ? fd : or_errno(flock(fd, LOCK_EX | LOCK_NB)) ?: take_fd(&fd);
}

int cache_delete(const char *path)
{
	return tree_remove(AT_FDCWD, path);
}
