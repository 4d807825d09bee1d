/* Opening files and changing names for the caller. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "tracer/broker/broker.h"
#include "tracer/decode/decode.h"
#include "tracer/judge/judge.h"
#include "tracer/judge/landlock.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/terminals.h"

/* open ignores flags that it does not know, and openat2, which we use, rejects them. */
#define PASSED_FLAGS                                                                               \
	(O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC | O_ASYNC |       \
	 O_DIRECT | O_NOFOLLOW | O_NOATIME | O_TMPFILE)

enum {
	MEMORY_DEVICES = 1, /* the major number of /dev/null and its kin */
};

static bool may_continue(const struct request *req)
{
	const struct landlock *landlock = req->session->enforcer->landlock;
	bool flags_can_change = req->spec->form == FORM_IN_MEMORY;
	unsigned mode = req->flags & O_ACCMODE;

	/* Before it handled truncation, Landlock let O_RDONLY | O_TRUNC pass as a read. */
	if (req->must_broker ||
	    (flags_can_change && (landlock->broker_all_opens || landlock->abi < ABI_TRUNCATE)))
		return false;
	if (req->flags & O_PATH)
		return true;
	/* With the right to write in the flags, Landlock leaves it nothing but those devices. */
	if (mode == O_WRONLY || mode == O_RDWR)
		return S_ISCHR(req->at.st.st_mode) &&
		       landlock_holds(landlock, RULE_WRITE, &req->at);
	return !landlock->broker_all_opens && open_access(req) != RULE_WRITE && !req->at.deleted &&
	       landlock_holds(landlock, open_access(req), &req->at);
}

/* Another program may have taken the name since it was judged. The caller did not ask about that.
 */
static int unless_taken(const struct request *req, int result, unsigned exclusive)
{
	return result == -EEXIST && req->must_be_new && !(req->flags & exclusive) ? -EACCES
										  : result;
}

static void open_now(struct request *req)
{
	int flags = ((int)req->flags & PASSED_FLAGS) | O_NOCTTY | (req->must_be_new ? O_EXCL : 0);
	bool creates = open_access(req) == RULE_WRITE &&
		       ((flags & O_CREAT) || open_is_tmpfile(req->flags));
	int fd = resolved_path_open(&req->at, creates ? flags : flags & ~O_CREAT,
				    creates ? req->mode & 07777 : 0);

	request_return_fd(req, unless_taken(req, fd, O_EXCL), req->flags & O_CLOEXEC);
}

static bool may_block(const struct request *req)
{
	const struct stat *st = &req->at.st;

	if (!resolved_path_exists(&req->at) || (req->flags & O_NONBLOCK) || req->at.anonymous)
		return false;
	return S_ISFIFO(st->st_mode) ||
	       (S_ISCHR(st->st_mode) && major(st->st_rdev) != MEMORY_DEVICES &&
		!terminals_is_multiplexer(st));
}

void broker_open(struct request *req)
{
	bool creates = req->event.op == OP_CREATE;

	if (broker_gives_up(req) || may_continue(req))
		return;
	/* Such a descriptor cannot be handed over. Programs take this to mean: use openat. */
	if (req->flags & O_PATH) {
		if (req->spec->form == FORM_IN_MEMORY)
			request_return(req, -ENOSYS);
		return;
	}
	if (creates && broker_adopt_umask(req) < 0)
		request_return(req, -ESRCH);
	else if (!broker_may_act(req))
		;
	else if (!creates && terminals_is_controlling(&req->at.st))
		request_return_fd(
			req, terminals_open_controlling(req->tid, (int)req->flags & PASSED_FLAGS),
			req->flags & O_CLOEXEC);
	else if (may_block(req))
		request_defer(req, open_now);
	else
		open_now(req);
	if (creates)
		broker_restore_umask();
	if (req->answer == ANSWER_FD && !creates && terminals_is_multiplexer(&req->at.st))
		terminals_add(req->session->enforcer->terminals, (int)req->value);
}

/* The last name as the caller wrote it: the kernel has its own errors for a closing slash. */
static const char *entry(struct request *req, const struct resolved_path *place)
{
	return place->slash ? request_keep(req, g_strconcat(place->name, "/", NULL)) : place->name;
}

/*
 * Answers with the error that we foresaw if @place ends in no name that the kernel could be given.
 */
static bool has_entry(struct request *req, const struct resolved_path *place)
{
	if (place->last == LAST_NAME && *place->name)
		return true;
	request_return(req, req->event.result > 0 ? -req->event.result : -ENOENT);
	return false;
}

static int create(struct request *req, const char *name)
{
	int dir = req->at.dir;
	mode_t mode = (mode_t)request_value(req, 0);

	if (req->spec->action == ACT_MKDIR)
		return or_errno(mkdirat(dir, name, mode));
	if (req->spec->action == ACT_MKNOD)
		return or_errno(
			syscall(SYS_mknodat, dir, name, mode, (unsigned)request_value(req, 1)));
	return req->event.detail ? or_errno(symlinkat(req->event.detail, dir, name))
				 : -req->event.result;
}

void broker_create(struct request *req)
{
	if (!has_entry(req, &req->at))
		return;

	int r = broker_adopt_umask(req);

	if (broker_may_act(req))
		request_return(req, r ?: create(req, entry(req, &req->at)));
	broker_restore_umask();
}

void broker_unlink(struct request *req)
{
	if (has_entry(req, &req->at) && broker_may_act(req))
		request_return(req, or_errno(unlinkat(req->at.dir, entry(req, &req->at),
						      (int)req->flags)));
}

void broker_rename(struct request *req)
{
	if (!has_entry(req, &req->at) || !has_entry(req, &req->to) || !broker_may_act(req))
		return;

	int r = or_errno(renameat2(req->at.dir, entry(req, &req->at), req->to.dir,
				   entry(req, &req->to),
				   req->flags | (req->must_be_new ? RENAME_NOREPLACE : 0)));

	request_return(req, unless_taken(req, r, RENAME_NOREPLACE));
}

void broker_link(struct request *req)
{
	const struct resolved_path *from = &req->at;

	if (broker_gives_up(req) || !has_entry(req, &req->to) || !broker_may_act(req))
		return;
	if (*from->name)
		request_return(req, or_errno(linkat(from->dir, from->name, req->to.dir,
						    entry(req, &req->to), 0)));
	else
		request_return(
			req, or_errno(linkat(AT_FDCWD, descriptor_link(from->dir).path, req->to.dir,
					     entry(req, &req->to), AT_SYMLINK_FOLLOW)));
}
