/* Making, removing and moving names for the caller. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "tracer/broker/broker.h"
#include "tracer/broker/copies.h"
#include "tracer/judge/own_objects.h"
#include "tracer/tracee/descriptor.h"

/* The last name as the caller wrote it: the kernel has its own errors for a closing slash. */
static char *entry(const struct resolved_path *place)
{
	return g_strconcat(place->name, place->slash ? "/" : "", NULL);
}

static bool fail_as_predicted(struct job *job)
{
	job_return(job, call_is_bound_to_fail(job->call) ? -job->call->predicted : -ENOENT);
	return false;
}

/* Whether @place ends in a name that the kernel could be given. If not, answers. */
static bool has_entry(struct job *job, const struct resolved_path *place)
{
	return (place->last == LAST_NAME && *place->name) || fail_as_predicted(job);
}

static int create(const struct call *call)
{
	g_autofree char *name = entry(&call->at);
	int dir = call->at.dir;
	mode_t mode = (mode_t)call_value(call, 0);

	if (call->action == ACT_MKDIR)
		return or_errno(mkdirat(dir, name, mode));
	if (call->action == ACT_MKNOD)
		return or_errno(
			syscall(SYS_mknodat, dir, name, mode, (unsigned)call_value(call, 1)));
	return call->text ? or_errno(symlinkat(call->text, dir, name)) : -call->predicted;
}

void broker_create(struct job *job)
{
	if (!has_entry(job, &job->call->at))
		return;

	int r = job_enter_fs(job);

	if (job_may_act(job))
		job_return(job, r ?: create(job->call));
	job_leave_fs();
}

void broker_unlink(struct job *job)
{
	const struct call *call = job->call;
	g_autofree char *name = entry(&call->at);

	if (has_entry(job, &call->at) && job_may_act(job))
		job_return(job, or_errno(unlinkat(call->at.dir, name, (int)call->flags)));
}

/* What is moved was judged by its type, so one that has appeared since must not be moved. */
static bool has_source(struct job *job, const struct resolved_path *place)
{
	return resolved_path_exists(place) || fail_as_predicted(job);
}

void broker_rename(struct job *job)
{
	const struct call *call = job->call;
	g_autofree char *from = entry(&call->at);
	g_autofree char *to = entry(&call->to);
	unsigned added = job->verdict->must_be_new ? RENAME_NOREPLACE & ~call->flags : 0;

	if (!has_entry(job, &call->at) || !has_entry(job, &call->to) ||
	    !has_source(job, &call->at) ||
	    (call_is_exchange(call) && !has_source(job, &call->to)) || !job_may_act(job))
		return;
	if (job->verdict->steps[1] == SAVE_REVIEWED) {
		broker_save(job);
		return;
	}
	if (job->verdict->steps[1] == SAVE_DRAFT)
		own_objects_add_file(job->broker->own_objects, call->at.dir, call->at.name);
	copy_swap_back(job);
	job_return(job,
		   or_errno(renameat2(call->at.dir, from, call->to.dir, to, call->flags | added)));
	if (added && job->answer.value == -EEXIST)
		job_retry(job, -EACCES);
}

void broker_link(struct job *job)
{
	const struct call *call = job->call;
	g_autofree char *to = entry(&call->to);
	AUTO_CLOSE int from = job_open_target(job);

	if (from >= 0 && has_entry(job, &call->to))
		job_return(job, or_errno(linkat(AT_FDCWD, descriptor_link(from).path, call->to.dir,
						to, AT_SYMLINK_FOLLOW)));
}
