#include "tracer/tracee/resolved_path.h"

#include <fcntl.h>

#include "agenttrace/common/path.h"
#include "tracer/tracee/descriptor.h"

void place_clear(struct place *place)
{
	close_fd(&place->dir);
	g_free(place->name);
	g_free(place->path);
	if (place->links)
		g_string_free(place->links, TRUE);
	*place = PLACE_INIT;
}

int place_open(const struct place *place, int flags, mode_t mode)
{
	if (*place->name)
		return open_without_links(place->dir, place->name, flags, mode, 0);
	return or_errno(
		open(descriptor_link(place->dir).path, (flags & ~O_NOFOLLOW) | O_CLOEXEC, mode));
}
