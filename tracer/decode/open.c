/* Decoding the calls that open a file. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "tracer/decode/decode.h"
#include "tracer/decode/predict.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/image.h"
#include "tracer/tracee/memory.h"
#include "tracer/tracee/tasks.h"

#ifndef O_EMPTYPATH
#define O_EMPTYPATH (1 << 26)
#endif

enum {
	LARGEST_OPEN_HOW = 4096,
};

static int read_open_how(struct call *call)
{
	union {
		struct open_how how;
		char bytes[LARGEST_OPEN_HOW];
	} given;
	size_t size = call_value(call, 1);

	if (size < sizeof(given.how) || size > sizeof(given))
		return size < sizeof(given.how) ? -EINVAL : -E2BIG;

	int r = tracee_read(call->caller.tid, call_value(call, 0), &given, size);

	if (r < 0)
		return r;
	call->flags = (unsigned)given.how.flags;
	call->mode = (mode_t)given.how.mode;
	call->resolve = given.how.resolve;
	/* The broker would drop a flag that is newer than we are. Callers know this answer from old
	 * kernels. */
	if (call->decoder->is_brokered && given.how.flags > UINT32_MAX)
		return -EINVAL;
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

/* It opens the descriptor's own file. A kernel that lacks the flag ignores it. */
static bool takes_empty_path(unsigned flags)
{
	return (flags & O_EMPTYPATH) && syscall(SYS_openat, -1, "", O_PATH | O_EMPTYPATH, 0) < 0 &&
	       errno == EBADF;
}

static enum op open_op(const struct call *call)
{
	bool exists = resolved_path_exists(&call->at);

	if (open_is_tmpfile(call->flags) ||
	    ((call->flags & O_CREAT) && (!exists || (call->flags & O_EXCL))))
		return OP_CREATE;
	if (open_writes(call->flags))
		return OP_WRITE;
	if (call->flags & O_PATH)
		return OP_READ;
	return (exists ? S_ISDIR(call->at.st.st_mode) : call->flags & O_DIRECTORY) ? OP_LIST
										   : OP_READ;
}

static bool is_elf(const struct resolved_path *place)
{
	AUTO_CLOSE int fd = image_open(place);
	struct image image = image_inspect(fd);

	g_free(image.interpreter);
	return image.kind == IMAGE_ELF;
}

int decode_open(struct call *call)
{
	int r = call->spec->form == FORM_IN_MEMORY ? read_open_how(call) : 0;

	call->op = OP_READ;
	if (r < 0)
		return decode_read_result(call, r);
	if (call->spec->form != FORM_IN_MEMORY)
		call->mode = (mode_t)call_value(call, 0);
	if (has_bad_flags(call->flags))
		return decode_read_result(call, -EINVAL);
	unsigned empty = takes_empty_path(call->flags) ? WALK_EMPTY : 0;

	if (call->flags & O_PATH)
		call->flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

	bool exclusive = (call->flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
	unsigned follow = exclusive || (call->flags & O_NOFOLLOW) ? 0 : WALK_FOLLOW;
	unsigned hint = call->caller.process->last_open_missed ? WALK_OFTEN_ABSENT : 0;

	r = decode_path(call, follow | empty | (call->flags & O_CREAT ? WALK_ENTRY : hint));
	call->by_loader = call->caller.process->loading;
	/* Its content is judged, so the broker must open that very file. */
	if (call->by_loader && resolved_path_exists(&call->at) && call->at.file < 0)
		resolved_path_pin(&call->at);
	call->op = open_op(call);
	call->predicted = predict_open(&call->at, call->flags);
	call->opens_elf = call->by_loader && !call->predicted && is_elf(&call->at);
	return r;
}

/* Its directory may have moved since the open. */
int decode_closed(struct call *call)
{
	const struct stand_in *stand_in = call->stand_in;
	g_autofree char *directory = descriptor_path(stand_in->dir);
	struct resolved_path *at = &call->at;

	call->op = OP_WRITE;
	at->dir = directory ? fcntl(stand_in->dir, F_DUPFD_CLOEXEC, 0) : -1;
	if (at->dir < 0)
		return -errno;
	at->name = g_strdup(stand_in->name);
	at->path = g_build_filename(directory, at->name, NULL);
	at->error = -or_errno(fstatat(at->dir, at->name, &at->st, AT_SYMLINK_NOFOLLOW));
	call->predicted = at->error;
	return 0;
}
