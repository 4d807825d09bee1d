/* Decoding the calls that open a file. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "tracer/decode/decode.h"
#include "tracer/decode/predict.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/tasks.h"

enum {
	LARGEST_OPEN_HOW = 4096,
};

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

/*
 * Which combinations with O_DIRECTORY and O_TMPFILE are invalid depends on the kernel, so ask it.
 */
static bool has_bad_flags(unsigned flags)
{
	unsigned risky = flags & (O_TMPFILE | O_CREAT);

	return risky && risky != O_DIRECTORY && risky != O_CREAT &&
	       syscall(SYS_openat, -1, "", flags, 0) < 0 && errno == EINVAL;
}

static enum op open_op(const struct request *req)
{
	bool exists = resolved_path_exists(&req->at);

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
	unsigned hint = req->process->last_open_missed ? WALK_OFTEN_ABSENT : 0;

	r = decode_path(req, follow | (req->flags & O_CREAT ? WALK_ENTRY : hint));
	req->process->last_open_missed = req->at.error == ENOENT;
	event->op = open_op(req);
	event->result = predict_open(&req->at, req->flags);
	event->flags |= exclusive ? EVENT_EXCLUSIVE : 0;
	if (open_is_tmpfile(req->flags) && req->at.path)
		event->path = request_keep(req, g_build_filename(req->at.path, "#unnamed", NULL));
	else
		decode_note_directory(req);
	return r;
}
