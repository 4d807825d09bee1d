/* Opening a file for the caller, where Landlock is not enough to let the kernel do it. */
#include <sys/sysmacros.h>

#include "tracer/broker/broker.h"
#include "tracer/broker/copies.h"
#include "tracer/decode/predict.h"
#include "tracer/judge/landlock.h"
#include "tracer/judge/own_objects.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/tasks.h"
#include "tracer/tracee/terminals.h"

/* open ignores flags that it does not know, and openat2, which we use, rejects them. */
#define PASSED_FLAGS                                                                               \
	(O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC | O_ASYNC |       \
	 O_DIRECT | O_NOFOLLOW | O_NOATIME | O_TMPFILE)

enum {
	MEMORY_DEVICES = 1, /* the major number of /dev/null and its kin */
};

static bool content_was_judged(const struct job *job)
{
	return job->verdict->must_broker;
}

static bool flags_could_gain_more(const struct job *job)
{
	const struct landlock *landlock = job->broker->landlock;

	return job->call->spec->form == FORM_IN_MEMORY &&
	       (landlock->broker_all_opens || landlock->abi < ABI_TRUNCATE);
}

static bool is_path_only(const struct job *job)
{
	return job->call->flags & O_PATH;
}

static bool writes_harmless_device(const struct job *job)
{
	const struct call *call = job->call;
	unsigned mode = call->flags & O_ACCMODE;

	return (mode == O_WRONLY || mode == O_RDWR) && S_ISCHR(call->at.st.st_mode) &&
	       landlock_holds(job->broker->landlock, RULE_WRITE, &call->at);
}

static bool changes_file(const struct job *job)
{
	return op_changes_files(job->call->op);
}

static bool landlock_grants_too_much(const struct job *job)
{
	return job->broker->landlock->broker_all_opens;
}

static bool landlock_grants_it(const struct job *job)
{
	const struct call *call = job->call;

	return !call->at.deleted &&
	       landlock_holds(job->broker->landlock, call->op == OP_LIST ? RULE_LIST : RULE_READ,
			      &call->at);
}

static bool otherwise(const struct job *job)
{
	return true;
}

/*
 * The first row that applies decides. Another thread can rewrite the path before the kernel reads
 * it again, and with openat2 the flags too.
 */
/* clang-format off */
static const struct continue_rule continue_rules[] = {
	{ content_was_judged, false,
	  "a loader must get the very file that was judged, and not any that may be read" },
	{ copy_is_wanted, false,
	  "it gets a changed copy; Landlock grants no tree that holds a masked file" },
	{ flags_could_gain_more, false,
	  "openat2's flags are in memory, and could become a read that Landlock grants beyond the "
	  "profile, or an O_TRUNC that Landlock before version 3 takes for a read" },
	{ is_path_only, true,
	  "O_PATH gives no more than stat does, whichever path it gets" },
	{ writes_harmless_device, true,
	  "with these flags, Landlock refuses every path but /dev/null and its kin" },
	{ changes_file, false,
	  "Landlock grants no other write, so that every change passes the judge" },
	{ landlock_grants_too_much, false,
	  "another path could be one that Landlock grants for an exec rule, and the profile does not" },
	{ landlock_grants_it, true,
	  "Landlock grants this read, and refuses every path that the profile does not allow" },
	{ otherwise, false,
	  "Landlock would refuse it, though the profile allows it" },
};
/* clang-format on */

const struct continue_rule *open_continue_rule(const struct job *job)
{
	const struct continue_rule *rule = continue_rules;

	while (!rule->applies(job))
		rule++;
	return rule;
}

/* A log that all projects share keeps the lines that this one cannot see. */
static int passed_flags(const struct job *job)
{
	int flags = ((int)job->call->flags & PASSED_FLAGS) | O_NOCTTY;

	return job->verdict->steps[0] == SAVE_UNSEEN ? (flags & ~O_TRUNC) | O_APPEND : flags;
}

/* The caller may turn out to have no room for the descriptor, and must then find no file made. */
static void create(struct job *job)
{
	const struct call *call = job->call;
	bool has_name = !call_is_tmpfile(call);
	int fd = job_enter_fs(job);

	if (job_may_act(job))
		job_return_fd(
			job,
			fd
				?: resolved_path_open(&call->at,
						      passed_flags(job) | (has_name ? O_EXCL : 0),
						      call->mode & 07777),
			call->flags & O_CLOEXEC);
	job_leave_fs();
	if (job->verdict->steps[0] == SAVE_DRAFT && job->file >= 0)
		own_objects_add_file(job->broker->own_objects, job->file, "");
	if (has_name && job->file >= 0 && job->answer.value < 0)
		unlinkat(call->at.dir, call->at.name, 0);
	if (job->answer.value == -EEXIST && !(call->flags & O_EXCL))
		job_retry(job, -EEXIST);
}

/* fs.protected_regular and fs.protected_fifos, which the kernel applies only if it sees O_CREAT. */
static bool is_protected_from_creat(const struct resolved_path *place)
{
	const struct stat *st = &place->st;
	g_autofree char *level = NULL;
	struct stat dir;

	return st->st_uid != own_uid() && (S_ISREG(st->st_mode) || S_ISFIFO(st->st_mode)) &&
	       fstat(place->dir, &dir) == 0 && (dir.st_mode & S_ISVTX) &&
	       dir.st_uid != st->st_uid &&
	       g_file_get_contents(S_ISREG(st->st_mode) ? "/proc/sys/fs/protected_regular"
							: "/proc/sys/fs/protected_fifos",
				   &level, NULL, NULL) &&
	       *level != '0' && (dir.st_mode & (*level == '1' ? S_IWOTH : S_IWOTH | S_IWGRP));
}

/*
 * A memfd that cannot shrink. Its open keeps O_TRUNC, so as to fail before the caller has a
 * descriptor.
 */
static bool is_sealed(const struct resolved_path *place)
{
	AUTO_CLOSE int fd = place->anonymous ? resolved_path_open(place, O_RDONLY, 0) : -1;

	return fd >= 0 && (MAX(fcntl(fd, F_GET_SEALS), 0) & F_SEAL_SHRINK);
}

static void truncate_opened(struct job *job)
{
	unsigned mode = job->call->flags & O_ACCMODE;
	bool is_writable = mode == O_WRONLY || mode == O_RDWR;
	int r = or_errno(is_writable ? ftruncate(job->file, 0)
				     : truncate(descriptor_link(job->file).path, 0));

	/* EINVAL means that the name has come to stand for a device, which ignores O_TRUNC. */
	if (r < 0 && r != -EINVAL)
		job_return(job, r);
}

/*
 * This never creates, so it needs no name lock however long it waits. And it truncates only once
 * the caller has its descriptor, as an open that fails must lose no data.
 */
static void open_existing(struct job *job)
{
	const struct call *call = job->call;
	bool truncates = (passed_flags(job) & O_TRUNC) && !call->predicted &&
			 S_ISREG(call->at.st.st_mode) && !is_sealed(&call->at);
	int fd = resolved_path_open(&call->at,
				    passed_flags(job) & ~(O_CREAT | (truncates ? O_TRUNC : 0)), 0);

	if (fd >= 0 && terminals_is_multiplexer(&call->at.st))
		terminals_add(job->broker->terminals, fd);
	job_return_fd(job, fd, call->flags & O_CLOEXEC);
	if ((fd == -ENOENT && (call->flags & O_CREAT)) ||
	    (fd == -ELOOP && !(call->flags & O_NOFOLLOW)))
		job_retry(job, fd);
	if (job->answer.value >= 0 && truncates)
		truncate_opened(job);
	if (job->answer.value >= 0 && job->verdict->ends_loading)
		call->caller.process->loading = false;
}

static bool may_block(const struct call *call)
{
	const struct stat *st = &call->at.st;

	if (!resolved_path_exists(&call->at) || (call->flags & O_NONBLOCK) || call->at.anonymous)
		return false;
	return S_ISFIFO(st->st_mode) ||
	       (S_ISCHR(st->st_mode) && major(st->st_rdev) != MEMORY_DEVICES &&
		!terminals_is_multiplexer(st));
}

void broker_open(struct job *job)
{
	const struct call *call = job->call;

	if (job_gives_up(job) || (job->broker->landlock && open_continue_rule(job)->continues))
		return;
	if (call->flags & O_PATH) {
		/*
		 * Only openat2 gets here. The kernel installs no O_PATH descriptor for us, and
		 * programs take ENOSYS to mean: use openat.
		 */
		job_return(job, -ENOSYS);
	} else if (job->verdict->steps[0] == SAVE_STAGE) {
		broker_stage(job);
	} else if (call->op == OP_CREATE) {
		create(job);
	} else if (!job_may_act(job)) {
		return;
	} else if ((call->flags & O_CREAT) && is_protected_from_creat(&call->at)) {
		job_return(job, -EACCES);
	} else if (copy_is_wanted(job)) {
		job_return_fd(job, copy_open(job), call->flags & O_CLOEXEC);
	} else if (terminals_is_controlling(&call->at.st)) {
		job_return_fd(job, terminals_open_controlling(call->caller.tid, passed_flags(job)),
			      call->flags & O_CLOEXEC);
	} else if (may_block(call)) {
		job_block(job, open_existing);
	} else {
		open_existing(job);
	}
}
