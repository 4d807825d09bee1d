/* Decoding the calls that open files, and that change names and attributes. */
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/syscall.h>

#include "tracer/capture/decode.h"
#include "tracer/capture/predict.h"
#include "tracer/capture/tasks.h"
#include "tracer/capture/tracee.h"

enum {
	LARGEST_OPEN_HOW = 4096,
};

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
		   struct place *ret, const char **ret_given)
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

bool open_is_tmpfile(unsigned flags)
{
	return (flags & O_TMPFILE) == O_TMPFILE;
}

bool open_writes(unsigned flags)
{
	return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
}

static int read_open_how(struct request *req)
{
	union {
		struct open_how how;
		char bytes[LARGEST_OPEN_HOW];
	} given;
	size_t size = request_value(req, 1);

	if (size < sizeof(given.how) || size > sizeof(given))
		return size < sizeof(given.how) ? -EINVAL : -E2BIG;

	int r = tracee_read(req->tid, request_value(req, 0), &given, size);

	if (r < 0)
		return r;
	req->flags = (unsigned)given.how.flags;
	req->mode = (mode_t)given.how.mode;
	req->resolve = given.how.resolve;
	/* The kernel checks all this before it looks at the path, so let it. */
	return syscall(SYS_openat2, -1, "", &given, size) < 0 && errno != ENOENT ? -errno : 0;
}

/* Which combinations with O_DIRECTORY and O_TMPFILE are invalid depends on the kernel, so ask it.
 */
static bool has_bad_flags(unsigned flags)
{
	unsigned risky = flags & (O_TMPFILE | O_CREAT);

	return risky && risky != O_DIRECTORY && risky != O_CREAT &&
	       syscall(SYS_openat, -1, "", flags, 0) < 0 && errno == EINVAL;
}

static void note_folder(struct request *req)
{
	if (place_exists(&req->at) && S_ISDIR(req->at.st.st_mode))
		req->event.flags |= EVENT_FOLDER;
}

static enum op open_op(const struct request *req)
{
	bool exists = place_exists(&req->at);

	if (open_is_tmpfile(req->flags) ||
	    ((req->flags & O_CREAT) && (!exists || (req->flags & O_EXCL))))
		return OP_CREATE;
	if (open_writes(req->flags))
		return OP_WRITE;
	if (req->flags & O_PATH)
		return OP_READ;
	return (exists ? S_ISDIR(req->at.st.st_mode) : req->flags & O_DIRECTORY) ? OP_LIST
										 : OP_READ;
}

int decode_open(struct request *req)
{
	struct event *event = &req->event;
	int r = req->spec->form == FORM_IN_MEMORY ? read_open_how(req) : 0;

	event->op = OP_READ;
	if (r < 0)
		return decode_read_result(req, r);
	if (req->spec->form != FORM_IN_MEMORY)
		req->mode = (mode_t)request_value(req, 0);
	if (has_bad_flags(req->flags))
		return decode_read_result(req, -EINVAL);
	if (req->flags & O_PATH) {
		req->flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
		event->flags |= EVENT_NEEDS_NO_RULE;
	}

	bool exclusive = (req->flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
	unsigned follow = exclusive || (req->flags & O_NOFOLLOW) ? 0 : WALK_FOLLOW;

	r = decode_path(req, follow | (req->flags & O_CREAT		? WALK_ENTRY
				       : req->process->last_open_missed ? WALK_OFTEN_ABSENT
									: 0));
	req->process->last_open_missed = req->at.error == ENOENT;
	event->op = open_op(req);
	event->result = predict_open(&req->at, req->flags);
	event->flags |= exclusive ? EVENT_EXCLUSIVE : 0;
	if (open_is_tmpfile(req->flags) && req->at.path)
		event->path = request_keep(req, g_build_filename(req->at.path, "#unnamed", NULL));
	else
		note_folder(req);
	return r;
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
	bool folder = req->spec->action == ACT_MKDIR;
	char *target = NULL;
	int r = decode_path(req, WALK_ENTRY);

	req->event.op = OP_CREATE;
	req->event.flags |= EVENT_EXCLUSIVE | (folder ? EVENT_FOLDER : 0);
	req->event.result = predict_create(&req->at, folder);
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
	note_folder(req);
	return r;
}

int decode_rename(struct request *req)
{
	int r = decode_path(req, WALK_ENTRY) ?: decode_second_path(req);

	req->event.op = OP_RENAME;
	req->event.result = predict_rename(&req->at, &req->to, req->flags);
	req->event.flags |= place_exists(&req->to) ? EVENT_REPLACES : 0;
	req->event.detail = req->flags & RENAME_EXCHANGE ? "exchange" : NULL;
	note_folder(req);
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
	note_folder(req);
	return r;
}

static int decode_peek(struct request *req, bool follows, unsigned like_opening)
{
	int r = decode_path(req, follows ? WALK_FOLLOW : 0);

	note_folder(req);
	req->event.op = req->event.flags & EVENT_FOLDER ? OP_LIST : OP_READ;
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

/* A folder's events tell its names. A file's tell no more than stat does. */
int decode_watch(struct request *req)
{
	int r = decode_peek(req, !(req->flags & IN_DONT_FOLLOW),
			    req->flags & IN_ONLYDIR ? O_DIRECTORY : 0);

	req->noteworthy = r < 0 || req->event.op == OP_LIST;
	if (req->event.op == OP_LIST)
		req->event.result = predict_open(&req->at, O_RDONLY);
	return r;
}
