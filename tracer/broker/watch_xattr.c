/*
 * Watching a directory and reading an attribute: two ways to see into files that Landlock lets
 * pass.
 */
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/inotify.h>
#include <sys/xattr.h>

#include "tracer/broker/broker.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/memory.h"

void broker_watch(struct request *req)
{
	AUTO_CLOSE int watcher = tracee_get_fd(req, (int)request_value(req, 0));

	if (watcher < 0) {
		request_return(req, watcher);
		return;
	}

	AUTO_CLOSE int file = broker_open_target(req);

	if (file >= 0)
		request_return(req,
			       or_errno(inotify_add_watch(watcher, descriptor_link(file).path,
							  req->flags & ~(unsigned)IN_DONT_FOLLOW)));
}

void broker_getxattr(struct request *req)
{
	AUTO_CLOSE int file = broker_open_target(req);

	if (file < 0)
		return;

	size_t room = MIN(request_value(req, 2), XATTR_SIZE_MAX);
	g_autofree char *value = g_malloc(room);
	int size = or_errno(getxattr(descriptor_link(file).path, req->event.detail, value, room));

	if (size > 0 && room)
		size = tracee_write(req->tid, request_value(req, 1), value, (size_t)size) ?: size;
	request_return(req, size);
}
