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

int decode_read_result(struct request *req, int r)
{
	if (!is_callers_mistake(r))
		return r;
	req->event.result = -r;
	return 0;
}

static int resolve(struct request *req, unsigned fd_arg, unsigned path_arg, unsigned flags,
		   struct resolved_path *ret, const char **ret_given)
{
	struct caller caller = request_caller(req);
	int dirfd = fd_arg ? (int)request_arg(req, fd_arg) : AT_FDCWD;
	char *path = NULL;
	int r = tracee_read_string(req->tid, request_arg(req, path_arg), PATH_MAX, &path);

	if (is_callers_mistake(r)) {
		ret->error = -r;
		return 0;
	}
	if (r < 0)
		return r;
	*ret_given = request_keep(req, path);
	return walk(&caller, dirfd, path, flags, req->resolve, ret);
}

int decode_path(struct request *req, unsigned walk_flags)
{
	return resolve(req, req->spec->fd, req->spec->path, walk_flags, &req->at,
		       &req->event.raw_path);
}

static int decode_second_path(struct request *req)
{
	const char *given;

	return resolve(req, req->spec->fd2, req->spec->path2, WALK_ENTRY, &req->to, &given);
}

unsigned decode_at_flags(unsigned flags)
{
	return (flags & AT_SYMLINK_NOFOLLOW ? 0 : WALK_FOLLOW) |
	       (flags & AT_EMPTY_PATH ? WALK_EMPTY : 0);
}

void decode_note_directory(struct request *req)
{
	if (resolved_path_exists(&req->at) && S_ISDIR(req->at.st.st_mode))
		req->event.flags |= EVENT_DIRECTORY;
}

/* It needs no rule. We look only because later paths would not show that they start in /proc. */
int decode_chdir(struct request *req)
{
	decode_path(req, WALK_FOLLOW);
	req->event.result = predict_open(&req->at, O_PATH | O_DIRECTORY);
	req->noteworthy = false;
	return 0;
}

int decode_create(struct request *req)
{
	bool directory = req->spec->action == ACT_MKDIR;
	char *target = NULL;
	int r = decode_path(req, WALK_ENTRY);

	req->event.op = OP_CREATE;
	req->event.flags |= EVENT_EXCLUSIVE | (directory ? EVENT_DIRECTORY : 0);
	req->event.result = predict_create(&req->at, directory);
	if (r < 0 || req->spec->action != ACT_SYMLINK)
		return r;
	r = tracee_read_string(req->tid, request_value(req, 0), PATH_MAX, &target);
	req->event.detail = request_keep(req, target);
	if (r == 0 && !*target)
		req->event.result = ENOENT;
	return decode_read_result(req, r);
}

int decode_unlink(struct request *req)
{
	int r = decode_path(req, WALK_ENTRY);

	req->event.op = OP_DELETE;
	req->event.result = req->flags & ~(unsigned)AT_REMOVEDIR
				    ? EINVAL
				    : predict_unlink(&req->at, req->flags & AT_REMOVEDIR);
	decode_note_directory(req);
	return r;
}

int decode_rename(struct request *req)
{
	int r = decode_path(req, WALK_ENTRY) ?: decode_second_path(req);

	req->event.op = OP_RENAME;
	req->event.result = predict_rename(&req->at, &req->to, req->flags);
	req->event.flags |= resolved_path_exists(&req->to) ? EVENT_REPLACES : 0;
	req->event.detail = req->flags & RENAME_EXCHANGE ? "exchange" : NULL;
	decode_note_directory(req);
	return r;
}

int decode_link(struct request *req)
{
	unsigned flags = (req->flags & AT_SYMLINK_FOLLOW ? WALK_FOLLOW : 0) |
			 (req->flags & AT_EMPTY_PATH ? WALK_EMPTY : 0);
	int r = decode_path(req, flags) ?: decode_second_path(req);

	req->event.op = OP_LINK;
	req->event.result = req->flags & ~(unsigned)(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)
				    ? EINVAL
				    : predict_link(&req->at, &req->to);
	return r;
}

static int decode_descriptor(struct request *req)
{
	struct caller caller = request_caller(req);
	int number = (int)request_arg(req, req->spec->fd);
	int fd = tracee_get_fd(req, number);

	if (fd == -EBADF) {
		req->at.error = EBADF;
		return 0;
	}
	/* Where pidfd_getfd is forbidden we can still record the file's name. */
	if (fd < 0)
		return walk(&caller, number, "", WALK_EMPTY, 0, &req->at);

	int r = walk_descriptor(&caller, fd, &req->at);

	req->by_descriptor = true;
	req->at.via_fd = number;
	return r;
}

int decode_attribute(struct request *req)
{
	const struct syscall_spec *spec = req->spec;
	bool null_path = spec->action == ACT_UTIME && spec->fd && !request_arg(req, spec->path) &&
			 (int)request_arg(req, spec->fd) != AT_FDCWD;
	unsigned valid = null_path ? 0 : AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
	int r = !spec->path || null_path ? decode_descriptor(req)
					 : decode_path(req, decode_at_flags(req->flags));

	req->event.op = spec->action == ACT_TRUNCATE ? OP_WRITE : OP_ATTR;
	req->event.result = req->flags & ~valid
				    ? EINVAL
				    : predict_attribute(&req->at, spec->action, req->by_descriptor);
	decode_note_directory(req);
	return r;
}

static int decode_peek(struct request *req, bool follows, unsigned like_opening)
{
	int r = decode_path(req, follows ? WALK_FOLLOW : 0);

	decode_note_directory(req);
	req->event.op = req->event.flags & EVENT_DIRECTORY ? OP_LIST : OP_READ;
	req->event.result = predict_open(&req->at, O_PATH | like_opening);
	return r;
}

/* Only a user's own attributes are content. The others are modes and labels, as stat shows. */
int decode_getxattr(struct request *req)
{
	char *name = NULL;
	int r = decode_peek(req, !(req->flags & AT_SYMLINK_NOFOLLOW), 0);

	if (r == 0 && !req->event.result)
		r = tracee_read_string(req->tid, request_value(req, 0), XATTR_NAME_MAX + 1, &name);
	if (r == -ENAMETOOLONG) {
		req->event.result = ERANGE;
		r = 0;
	}
	req->event.detail = request_keep(req, name);
	req->noteworthy = name && g_str_has_prefix(name, "user.");
	if (req->noteworthy)
		req->event.result = predict_getxattr(&req->at, name);
	return decode_read_result(req, r);
}

/* A directory's events tell its names. A file's tell no more than stat does. */
int decode_watch(struct request *req)
{
	int r = decode_peek(req, !(req->flags & IN_DONT_FOLLOW),
			    req->flags & IN_ONLYDIR ? O_DIRECTORY : 0);

	req->noteworthy = r < 0 || req->event.op == OP_LIST;
	if (req->event.op == OP_LIST)
		req->event.result = predict_open(&req->at, O_RDONLY);
	return r;
}
