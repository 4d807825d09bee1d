/* Changing a file's size, mode, owner, times and extended attributes for the caller. */
#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/xattr.h>

#include "tracer/broker/broker.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/memory.h"

static int64_t signed_word(const struct call *call, uint64_t word)
{
	return call->caller.word_size == sizeof(int32_t) ? (int32_t)word : (int64_t)word;
}

static int change_size(const struct call *call, const char *path)
{
	/* 32-bit Arm starts a pair of registers at an even one. */
#ifdef __aarch64__
	const unsigned low = 1;
#else
	const unsigned low = 0;
#endif
	int64_t size = call->spec->form == FORM_SPLIT
			       ? (int64_t)(call_value(call, low) | call_value(call, low + 1) << 32)
			       : signed_word(call, call_value(call, 0));
	struct rlimit limit;

	if (size > call->at.st.st_size &&
	    prlimit(call->caller.pid, RLIMIT_FSIZE, NULL, &limit) == 0 &&
	    (uint64_t)size > limit.rlim_cur) {
		tgkill(call->caller.pid, call->caller.tid, SIGXFSZ);
		return -EFBIG;
	}
	return or_errno(truncate(path, size));
}

static int change_mode(const struct call *call, const char *path)
{
	return S_ISLNK(call->at.st.st_mode) ? -EOPNOTSUPP
					    : or_errno(chmod(path, (mode_t)call_value(call, 0)));
}

static uint32_t id_argument(const struct call *call, unsigned n)
{
	uint32_t id = (uint32_t)call_value(call, n);

	if (call->spec->form != FORM_SHORT_IDS || call->caller.word_size != sizeof(uint32_t))
		return id;
	return (uint16_t)id == UINT16_MAX ? UINT32_MAX : (uint16_t)id;
}

static int change_owner(const struct call *call, const char *path)
{
	return or_errno(chown(path, id_argument(call, 0), id_argument(call, 1)));
}

static int read_times(const struct call *call, struct timespec times[2])
{
	enum form form = call->spec->form;
	uint64_t address = call_value(call, 0), words[4];
	int r = form == FORM_TIMESPEC64
			? tracee_read(call->caller.tid, address, words, sizeof(words))
			: tracee_read_words(&call->caller, address, words,
					    form == FORM_UTIMBUF ? 2 : 4);

	for (size_t i = 0; r == 0 && i < 2; i++) {
		if (form == FORM_UTIMBUF) {
			times[i] = (struct timespec){ signed_word(call, words[i]) };
			continue;
		}
		times[i].tv_sec = form == FORM_TIMESPEC64 ? (int64_t)words[2 * i]
							  : signed_word(call, words[2 * i]);
		times[i].tv_nsec = signed_word(call, words[2 * i + 1]);
		if (form == FORM_TIMEVAL &&
		    (times[i].tv_nsec < 0 || times[i].tv_nsec >= G_USEC_PER_SEC))
			return -EINVAL;
		times[i].tv_nsec *= form == FORM_TIMEVAL ? 1000 : 1;
	}
	return r;
}

static int change_times(const struct call *call, const char *path)
{
	struct timespec times[2];
	bool given = call_value(call, 0);
	int r = given ? read_times(call, times) : 0;

	if (r < 0 || !caller_is_waiting(&call->caller))
		return r ?: -ESRCH;
	return or_errno(utimensat(AT_FDCWD, path, given ? times : NULL, 0));
}

static int change_xattr(const struct call *call, const char *path)
{
	bool sets = call->action == ACT_SETXATTR;
	size_t size = sets ? call_value(call, 2) : 0;
	g_autofree char *name = NULL;
	int r = tracee_read_string(call->caller.tid, call_value(call, 0), XATTR_NAME_MAX + 1,
				   &name);

	if (r < 0 || size > XATTR_SIZE_MAX)
		return r == -ENAMETOOLONG ? -ERANGE : r ?: -E2BIG;

	g_autofree char *value = g_malloc(size);

	r = size ? tracee_read(call->caller.tid, call_value(call, 1), value, size) : 0;
	if (r < 0 || !caller_is_waiting(&call->caller))
		return r ?: -ESRCH;
	return or_errno(sets ? setxattr(path, name, value, size, (int)call_value(call, 3))
			     : removexattr(path, name));
}

void broker_attribute(struct job *job)
{
	/* Each gets a path that leads to exactly the file that was judged, even if it is a link. */
	static int (*const changes[ACT_COUNT])(const struct call *, const char *path) = {
		[ACT_TRUNCATE] = change_size,  [ACT_CHMOD] = change_mode,
		[ACT_CHOWN] = change_owner,    [ACT_UTIME] = change_times,
		[ACT_SETXATTR] = change_xattr, [ACT_REMOVEXATTR] = change_xattr,
	};
	const struct call *call = job->call;

	/* Whichever descriptor it gets, ftruncate changes only a file that is open for writing. */
	if (call_is_ftruncate(call))
		return;

	AUTO_CLOSE int file = job_open_target(job);

	if (file >= 0)
		job_return(job, changes[call->action](call, descriptor_link(file).path));
}
