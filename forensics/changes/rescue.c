#include "forensics/changes/rescue.h"

#include <fcntl.h>
#include <stdio.h>

#include "agenttrace/common/path.h"
#include "agenttrace/schema/kept.h"

int rescue_begin(struct rescue *ret, const char *files)
{
	*ret = (struct rescue){ g_build_filename(files, RECORD_REPLACED "XXXXXX", NULL), -1,
				.last_fd = -1 };
	ret->root = or_errno(g_mkdtemp(ret->path) ? open(ret->path, O_PATH | O_CLOEXEC) : -1);
	return MIN(ret->root, 0);
}

/* Name by name, as the path can be too long for one call. */
static int enter_parent(struct rescue *rescue, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	if (streq(directory, rescue->last_directory))
		return rescue->last_fd;
	g_free(rescue->last_directory);
	rescue->last_directory = g_strdup(directory);
	for (char *rest = directory; rest;) {
		AUTO_CLOSE int above = take_fd(&rescue->last_fd);
		int parent = rest == directory ? rescue->root : above;
		const char *name = strsep(&rest, "/");

		rescue->last_fd = mkdirat(parent, name, 0700) < 0 && errno != EEXIST
					  ? -errno
					  : open_below(parent, name, O_PATH | O_DIRECTORY);
		if (rescue->last_fd < 0)
			break;
	}
	return rescue->last_fd;
}

int rescue_file(struct rescue *rescue, const struct change *change, int dir, bool may_move)
{
	const char *name = path_name(change->path);
	AUTO_FILE_STATE struct file_state now = file_state_at(dir, name);

	if (!S_ISREG(now.mode) && !S_ISLNK(now.mode))
		return 0;

	int parent = enter_parent(rescue, change->path);

	rescue->has_something = true;
	rescue->bytes += now.size;
	if (parent < 0 || S_ISLNK(now.mode))
		return MIN(parent, 0) ?: or_errno(symlinkat(now.target ?: "", parent, name));

	AUTO_CLOSE int from = open_below(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	bool is_hard_to_copy = from < 0 || now.size > KEPT_FILE_LIMIT;

	/* Others' work stays in place until its merged form replaces it, should we be interrupted.
	 */
	if (may_move && (is_hard_to_copy || (change->is_as_left && !now.has_other_names)) &&
	    renameat(dir, name, parent, name) == 0)
		return now.has_other_names ? 0 : or_errno(fchmodat(parent, name, 0600, 0));

	AUTO_CLOSE int to = MIN(from, 0)
				    ?: open_without_symlinks(parent, name,
							     O_WRONLY | O_CREAT | O_EXCL, 0600, 0);

	return MIN(to, 0) ?: file_copy(from, to) ?: change->is_as_left ? 0 : or_errno(fsync(to));
}

char *rescue_end(struct rescue *rescue)
{
	g_autofree char *path = rescue->path;
	g_autofree char *records = records_directory();

	kept_count(records, rescue->bytes);
	close_fd(&rescue->root);
	close_fd(&rescue->last_fd);
	g_free(rescue->last_directory);
	if (!rescue->has_something)
		rmdir(path);
	return rescue->has_something ? g_steal_pointer(&path) : NULL;
}
