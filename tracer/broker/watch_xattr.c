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

void broker_watch(struct job *job)
{
	const struct call *call = job->call;
	AUTO_CLOSE int watcher = tracee_get_fd(&call->caller, (int)call_value(call, 0));

	if (watcher < 0) {
		job_return(job, watcher);
		return;
	}

	AUTO_CLOSE int file = job_open_target(job);

	if (file >= 0)
		job_return(job,
			   or_errno(inotify_add_watch(watcher, descriptor_link(file).path,
						      call->flags & ~(unsigned)IN_DONT_FOLLOW)));
}

void broker_getxattr(struct job *job)
{
	const struct call *call = job->call;
	AUTO_CLOSE int file = job_open_target(job);

	if (file < 0)
		return;

	size_t room = MIN(call_value(call, 2), XATTR_SIZE_MAX);
	g_autofree char *value = g_malloc(room);
	int size = or_errno(getxattr(descriptor_link(file).path, call->text, value, room));

	if (size > 0 && room)
		size = tracee_write(call->caller.tid, call_value(call, 1), value, (size_t)size)
			       ?: size;
	job_return(job, size);
}
