/* Changing a file's size, mode, owner, times and extended attributes for the caller. */
#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/xattr.h>

#include "tracer/broker/broker.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/memory.h"

/* Each gets a path that leads to exactly the file that was judged, even if it is a link. */

static int64_t signed_word(const struct request *req, uint64_t word)
{
	return req->word_size == sizeof(int32_t) ? (int32_t)word : (int64_t)word;
}

static int change_size(const struct request *req, const char *path)
{
	/* 32-bit Arm starts a pair of registers at an even one. */
#ifdef __aarch64__
	const unsigned low = 1;
#else
	const unsigned low = 0;
#endif
	int64_t size =
		req->spec->form == FORM_SPLIT
			? (int64_t)(request_value(req, low) | request_value(req, low + 1) << 32)
			: signed_word(req, request_value(req, 0));
	struct rlimit limit;

	if (size > req->at.st.st_size && prlimit(req->pid, RLIMIT_FSIZE, NULL, &limit) == 0 &&
	    (uint64_t)size > limit.rlim_cur) {
		tgkill(req->pid, req->tid, SIGXFSZ);
		return -EFBIG;
	}
	return or_errno(truncate(path, size));
}

static int change_mode(const struct request *req, const char *path)
{
	return S_ISLNK(req->at.st.st_mode) ? -EOPNOTSUPP
					   : or_errno(chmod(path, (mode_t)request_value(req, 0)));
}

static uint32_t id_argument(const struct request *req, unsigned n)
{
	uint32_t id = (uint32_t)request_value(req, n);

	if (req->spec->form != FORM_SHORT_IDS || req->word_size != sizeof(uint32_t))
		return id;
	return (uint16_t)id == UINT16_MAX ? UINT32_MAX : (uint16_t)id;
}

static int change_owner(const struct request *req, const char *path)
{
	return or_errno(chown(path, id_argument(req, 0), id_argument(req, 1)));
}

static int read_times(const struct request *req, struct timespec times[2])
{
	enum form form = req->spec->form;
	uint64_t address = request_value(req, 0), words[4];
	int r = form == FORM_TIMESPEC64
			? tracee_read(req->tid, address, words, sizeof(words))
			: tracee_read_words(req, address, words, form == FORM_UTIMBUF ? 2 : 4);

	for (size_t i = 0; r == 0 && i < 2; i++) {
		if (form == FORM_UTIMBUF) {
			times[i] = (struct timespec){ signed_word(req, words[i]) };
			continue;
		}
		times[i].tv_sec = form == FORM_TIMESPEC64 ? (int64_t)words[2 * i]
							  : signed_word(req, words[2 * i]);
		times[i].tv_nsec = signed_word(req, words[2 * i + 1]);
		if (form == FORM_TIMEVAL &&
		    (times[i].tv_nsec < 0 || times[i].tv_nsec >= G_USEC_PER_SEC))
			return -EINVAL;
		times[i].tv_nsec *= form == FORM_TIMEVAL ? 1000 : 1;
	}
	return r;
}

static int change_times(const struct request *req, const char *path)
{
	struct timespec times[2];
	bool given = request_value(req, 0);
	int r = given ? read_times(req, times) : 0;

	if (r < 0 || !request_is_pending(req))
		return r ?: -ESRCH;
	return or_errno(utimensat(AT_FDCWD, path, given ? times : NULL, 0));
}

static int change_xattr(const struct request *req, const char *path)
{
	bool sets = req->spec->action == ACT_SETXATTR;
	size_t size = sets ? request_value(req, 2) : 0;
	g_autofree char *name = NULL;
	int r = tracee_read_string(req->tid, request_value(req, 0), XATTR_NAME_MAX + 1, &name);

	if (r < 0 || size > XATTR_SIZE_MAX)
		return r == -ENAMETOOLONG ? -ERANGE : r ?: -E2BIG;

	g_autofree char *value = g_malloc(size);

	r = size ? tracee_read(req->tid, request_value(req, 1), value, size) : 0;
	if (r < 0 || !request_is_pending(req))
		return r ?: -ESRCH;
	return or_errno(sets ? setxattr(path, name, value, size, (int)request_value(req, 3))
			     : removexattr(path, name));
}

void broker_attribute(struct request *req)
{
	static int (*const changes[ACT_COUNT])(const struct request *req, const char *path) = {
		[ACT_TRUNCATE] = change_size,  [ACT_CHMOD] = change_mode,
		[ACT_CHOWN] = change_owner,    [ACT_UTIME] = change_times,
		[ACT_SETXATTR] = change_xattr, [ACT_REMOVEXATTR] = change_xattr,
	};

	/* Whichever descriptor it gets, ftruncate changes only a file that is open for writing. */
	if (req->spec->action == ACT_TRUNCATE && !req->spec->path)
		return;

	AUTO_CLOSE int file = broker_open_target(req);

	if (file >= 0)
		request_return(req, changes[req->spec->action](req, descriptor_link(file).path));
}
