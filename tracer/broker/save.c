/*
 * Carrying out a rename that was allowed for its content. The caller may still hold its draft open,
 * or have another name for it, so a new file with the reviewed bytes takes the draft's place.
 */
#include <fcntl.h>
#include <stdio.h>

#include "agenttrace/common/files.h"
#include "tracer/broker/broker.h"

static int install(const struct call *call, const char *name)
{
	int dir = call->to.dir;
	AUTO_CLOSE int file =
		or_errno(openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

	if (file < 0)
		return file;

	int r = file_write(file, call->save->content);

	r = r
		    ?: or_errno(
			       fchmod(file, (call->at.st.st_mode & ACCESSPERMS & ~(mode_t)S_IWOTH) |
						    S_IRUSR));

	r = r ?: or_errno(renameat2(dir, name, dir, call->to.name, call->flags));
	if (r < 0)
		unlinkat(dir, name, 0);
	return r;
}

void broker_save(struct job *job)
{
	const struct call *call = job->call;
	static atomic_uint count;
	g_autofree char *name = g_strdup_printf(OUR_DRAFT_PREFIX "%d-%" G_GINT64_FORMAT "-%u",
						getpid(), call->time, count++);

	job_return(job, install(call, name) ?: or_errno(unlinkat(call->at.dir, call->at.name, 0)));
}
