#include "agenttrace/schema/kept.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"

#define SHARED "kept"
#define COUNT SHARED "/usage"

enum {
	BLOCK_BYTES = 4096,
};

struct kept {
	char *path;
	size_t is_open;
	int own;
	int shared;
};

int kept_hash(int fd, struct content_hash *ret)
{
	static size_t is_ready;
	crypto_generichash_state state;
	unsigned char bytes[1 << 16];
	ssize_t length;

	/* It picks the code for this processor. The hash works even if the rest of it fails. */
	if (g_once_init_enter(&is_ready))
		g_once_init_leave(&is_ready, sodium_init() < 0 ? 1 : 2);
	crypto_generichash_init(&state, NULL, 0, crypto_generichash_BYTES);
	for (off_t at = 0; (length = pread(fd, bytes, sizeof(bytes), at)) != 0; at += length) {
		if (length < 0 || at + length > KEPT_FILE_LIMIT)
			return length < 0 ? -errno : -EFBIG;
		crypto_generichash_update(&state, bytes, (size_t)length);
	}
	crypto_generichash_final(&state, bytes, crypto_generichash_BYTES);
	sodium_bin2hex(ret->text, sizeof(ret->text), bytes, crypto_generichash_BYTES);
	return 0;
}

int kept_open(int files, const char *hash)
{
	AUTO_CLOSE int fd = open_below(files, hash, O_RDONLY | O_NONBLOCK);
	struct content_hash found;
	int r = MIN(fd, 0) ?: kept_hash(fd, &found);

	return r ?: streq(found.text, hash) ? take_fd(&fd) : -EBADMSG;
}

struct kept *kept_new(const char *files)
{
	return g_memdup2(&(struct kept){ g_strdup(files) }, sizeof(struct kept));
}

static int make_directory(const char *path)
{
	mkdir(path, 0700);
	return or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

/* Most short sessions keep nothing, and then leave no directory. */
static int open_directories(struct kept *kept)
{
	if (g_once_init_enter(&kept->is_open)) {
		g_autofree char *records = g_path_get_dirname(kept->path);
		g_autofree char *shared = g_build_filename(records, SHARED, NULL);

		kept->own = make_directory(kept->path);
		kept->shared = make_directory(shared);
		g_once_init_leave(&kept->is_open, 1);
	}
	return MIN(kept->own, 0);
}

bool kept_disk_has_room(struct kept *kept, int64_t size)
{
	struct statfs disk;

	if (open_directories(kept) < 0 || fstatfs(kept->own, &disk) < 0 || !disk.f_blocks)
		return true;
	return (int64_t)disk.f_bavail * disk.f_bsize - size >
	       MIN((int64_t)disk.f_blocks / 20 * disk.f_bsize, INT64_C(2) << 30);
}

static bool link_shared(const struct kept *kept, int fd, const char *name)
{
	AUTO_CLOSE int shared = openat(kept->shared, name, O_RDONLY | O_CLOEXEC);

	if (shared < 0)
		return false;
	if (file_contents_equal(shared, fd) &&
	    (linkat(kept->shared, name, kept->own, name, 0) == 0 || errno == EEXIST))
		return true;
	unlinkat(kept->shared, name, 0);
	return false;
}

/* @hash is of the file as it was at @st. Something else may be writing to it. */
static int copy(const struct kept *kept, int from, const struct stat *st, struct content_hash *hash)
{
	const struct content_hash first = *hash;
	AUTO_CLOSE int to = or_errno(
		openat(kept->own, first.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
	struct stat now;

	if (to < 0)
		return to == -EEXIST ? 0 : to;

	int r = file_copy(from, to) ?: or_errno(fstat(from, &now));

	if (r == 0 &&
	    (now.st_size != st->st_size || time_of(&now.st_ctim) != time_of(&st->st_ctim)))
		r = kept_hash(to, hash)
			    ?: or_errno(renameat(kept->own, first.text, kept->own, hash->text));
	if (r < 0) {
		unlinkat(kept->own, first.text, 0);
		return r;
	}

	/* Where the file system has no links, it is only not shared. */
	G_GNUC_UNUSED int is_shared = linkat(kept->own, hash->text, kept->shared, hash->text, 0);

	return 0;
}

int64_t kept_add(struct kept *kept, int fd, bool may_grow, struct content_hash *ret)
{
	struct stat st;
	int r = open_directories(kept) ?: or_errno(fstat(fd, &st)) ?: kept_hash(fd, ret);

	if (r < 0 || faccessat(kept->own, ret->text, F_OK, 0) == 0 ||
	    link_shared(kept, fd, ret->text))
		return r;
	r = may_grow ? copy(kept, fd, &st, ret) : -EDQUOT;
	return r ?: (st.st_size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static int lock_count(const char *records, int flags)
{
	g_autofree char *path = g_build_filename(records, COUNT, NULL);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | flags, 0600);

	return fd < 0 || flock(fd, LOCK_EX) < 0 ? -errno : take_fd(&fd);
}

int64_t kept_count(const char *records, int64_t bytes)
{
	AUTO_CLOSE int fd = lock_count(records, 0);
	int64_t count;

	if (fd < 0 || pread(fd, &count, sizeof(count), 0) != sizeof(count))
		return -ENOENT;
	count += bytes;
	return bytes && pwrite(fd, &count, sizeof(count), 0) < 0 ? -errno : count;
}

void kept_sweep(const char *records, uint64_t count)
{
	g_autofree char *path = g_build_filename(records, SHARED, NULL);
	AUTO_CLOSE int shared = g_mkdir_with_parents(records, 0700) < 0 ? -1 : make_directory(path);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	struct stat st;

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (fstatat(shared, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_nlink == 1)
			unlinkat(shared, name, 0);

	AUTO_CLOSE int fd = lock_count(records, O_CREAT);
	g_autoptr(GBytes) bytes = g_bytes_new(&count, sizeof(count));

	file_write(fd, bytes);
}
