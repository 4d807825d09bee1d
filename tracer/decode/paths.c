/* Decoding the other calls on paths: names, attributes and watches. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>

#include "tracer/decode/decode.h"
#include "tracer/decode/predict.h"
#include "tracer/tracee/memory.h"

static bool is_callers_mistake(int r)
{
	return r == -EFAULT || r == -ENAMETOOLONG || r == -E2BIG || r == -EBADF || r == -EINVAL ||
	       r == -ENOTSOCK || r == -EMSGSIZE || r == -ENOBUFS;
}

int decode_read_result(struct call *call, int r)
{
	if (!is_callers_mistake(r))
		return r;
	call->predicted = -r;
	return 0;
}

int decode_walk(const struct call *call, int dirfd, const char *path, unsigned walk_flags,
		struct resolved_path *ret)
{
	int r = walk(&call->caller, dirfd, path, walk_flags, call->resolve, ret);

	/*
	 * Other programs replace names in /tmp at any time. The file that the judge finds to be the
	 * session's own must be the one that the broker then opens.
	 */
	if (call->decoder->is_brokered && resolved_path_exists(ret) && *ret->name &&
	    dirs_is_scratch_entry(ret->path))
		resolved_path_pin(ret);
	return r;
}

static int resolve(struct call *call, unsigned fd_arg, unsigned path_arg, unsigned flags,
		   struct resolved_path *ret, char **ret_given)
{
	int dirfd = fd_arg ? (int)call_arg(call, fd_arg) : AT_FDCWD;
	int r = tracee_read_string(call->caller.tid, call_arg(call, path_arg), PATH_MAX, ret_given);

	if (is_callers_mistake(r)) {
		ret->error = -r;
		return 0;
	}
	return r ?: decode_walk(call, dirfd, *ret_given, flags, ret);
}

int decode_path(struct call *call, unsigned walk_flags)
{
	return resolve(call, call->spec->fd, call->spec->path, walk_flags, &call->at,
		       &call->raw_path);
}

static int decode_second_path(struct call *call)
{
	g_autofree char *given = NULL;

	return resolve(call, call->spec->fd2, call->spec->path2, WALK_ENTRY, &call->to, &given);
}

unsigned decode_at_flags(unsigned flags)
{
	return (flags & AT_SYMLINK_NOFOLLOW ? 0 : WALK_FOLLOW) |
	       (flags & AT_EMPTY_PATH ? WALK_EMPTY : 0);
}

/* A chdir needs no rule. But after one into /proc/PID/root, no later path shows that detour. */
int decode_chdir(struct call *call)
{
	decode_path(call, WALK_FOLLOW);
	call->predicted = predict_open(&call->at, O_PATH | O_DIRECTORY);
	return 0;
}

int decode_create(struct call *call)
{
	bool directory = call->action == ACT_MKDIR;
	int r = decode_path(call, WALK_ENTRY);

	call->op = OP_CREATE;
	call->predicted = predict_create(&call->at, directory);
	if (r < 0 || call->action != ACT_SYMLINK)
		return r;
	r = tracee_read_string(call->caller.tid, call_value(call, 0), PATH_MAX, &call->text);
	if (r == 0 && !*call->text)
		call->predicted = ENOENT;
	return decode_read_result(call, r);
}

int decode_unlink(struct call *call)
{
	int r = decode_path(call, WALK_ENTRY);

	call->op = OP_DELETE;
	call->predicted = call->flags & ~(unsigned)AT_REMOVEDIR
				  ? EINVAL
				  : predict_unlink(&call->at, call->flags & AT_REMOVEDIR);
	return r;
}

int decode_rename(struct call *call)
{
	int r = decode_path(call, WALK_ENTRY) ?: decode_second_path(call);

	call->op = OP_RENAME;
	call->predicted = predict_rename(&call->at, &call->to, call->flags);
	return r;
}

int decode_link(struct call *call)
{
	unsigned flags = (call->flags & AT_SYMLINK_FOLLOW ? WALK_FOLLOW : 0) |
			 (call->flags & AT_EMPTY_PATH ? WALK_EMPTY : 0);
	int r = decode_path(call, flags) ?: decode_second_path(call);

	call->op = OP_LINK;
	call->predicted = call->flags & ~(unsigned)(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)
				  ? EINVAL
				  : predict_link(&call->at, &call->to);
	return r;
}

static int decode_descriptor(struct call *call)
{
	int number = (int)call_arg(call, call->spec->fd);
	int fd = tracee_get_fd(&call->caller, number);

	if (fd == -EBADF) {
		call->at.error = EBADF;
		return 0;
	}
	/* Where pidfd_getfd is forbidden we can still record the file's name. */
	if (fd < 0)
		return walk(&call->caller, number, "", WALK_EMPTY, 0, &call->at);

	int r = walk_descriptor(&call->caller, fd, &call->at);

	call->by_descriptor = true;
	call->at.via_fd = number;
	return r;
}

int decode_attribute(struct call *call)
{
	const struct syscall_spec *spec = call->spec;
	bool null_path = spec->action == ACT_UTIME && spec->fd && !call_arg(call, spec->path) &&
			 (int)call_arg(call, spec->fd) != AT_FDCWD;
	unsigned valid = null_path ? 0 : AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
	int r = !spec->path || null_path ? decode_descriptor(call)
					 : decode_path(call, decode_at_flags(call->flags));

	call->op = spec->action == ACT_TRUNCATE ? OP_WRITE : OP_ATTR;
	call->predicted = call->flags & ~valid
				  ? EINVAL
				  : predict_attribute(&call->at, spec->action, call->by_descriptor);
	return r;
}

static int decode_peek(struct call *call, bool follows, unsigned like_opening)
{
	int r = decode_path(call, follows ? WALK_FOLLOW : 0);

	call->op =
		resolved_path_exists(&call->at) && S_ISDIR(call->at.st.st_mode) ? OP_LIST : OP_READ;
	call->predicted = predict_open(&call->at, O_PATH | like_opening);
	return r;
}

/* Only a user's own attributes are content. The others are modes and labels, as stat shows. */
int decode_getxattr(struct call *call)
{
	int r = decode_peek(call, !(call->flags & AT_SYMLINK_NOFOLLOW), 0);

	if (r == 0 && !call->predicted)
		r = tracee_read_string(call->caller.tid, call_value(call, 0), XATTR_NAME_MAX + 1,
				       &call->text);
	if (r == -ENAMETOOLONG) {
		call->predicted = ERANGE;
		r = 0;
	}
	call->is_metadata = !call->text || !g_str_has_prefix(call->text, "user.");
	if (!call->is_metadata)
		call->predicted = predict_getxattr(&call->at, call->text);
	return decode_read_result(call, r);
}

/* A directory's events tell its names. A file's tell no more than stat does. */
int decode_watch(struct call *call)
{
	int r = decode_peek(call, !(call->flags & IN_DONT_FOLLOW),
			    call->flags & IN_ONLYDIR ? O_DIRECTORY : 0);

	call->is_metadata = call->op != OP_LIST;
	if (call->op == OP_LIST)
		call->predicted = predict_open(&call->at, O_RDONLY);
	return r;
}
