#include "tracer/tracee/resolved_path.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "tracer/tracee/descriptor.h"

void resolved_path_clear(struct resolved_path *place)
{
	close_fd(&place->dir);
	close_fd(&place->file);
	g_free(place->name);
	g_free(place->path);
	if (place->links)
		g_string_free(place->links, TRUE);
	*place = RESOLVED_PATH_INIT;
}

void resolved_path_pin(struct resolved_path *place)
{
	int fd = resolved_path_open(place, O_PATH | O_NOFOLLOW, 0);

	place->file = MAX(fd, -1);
	place->error = -(fd < 0 ? fd : or_errno(fstat(fd, &place->st)));
}

int resolved_path_open(const struct resolved_path *place, int flags, mode_t mode)
{
	if (*place->name && place->file < 0)
		return open_without_symlinks(place->dir, place->name, flags, mode, 0);
	return or_errno(open(descriptor_link(place->file < 0 ? place->dir : place->file).path,
			     (flags & ~O_NOFOLLOW) | O_CLOEXEC, mode));
}
