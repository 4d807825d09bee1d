#include "agenttrace/common/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/xattrs.h"

enum {
	BINARY_TEST_BYTES = 8000,
};

struct file_state file_state_of(const struct stat *st)
{
	return (struct file_state){ st->st_mode, st->st_size, (int64_t)st->st_ino,
				    (int64_t)((uint64_t)st->st_mtim.tv_sec * 1000000000 +
					      (uint64_t)st->st_mtim.tv_nsec),
				    .has_other_names = S_ISREG(st->st_mode) && st->st_nlink > 1 };
}

struct file_state file_state_at(int dir, const char *name)
{
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return (struct file_state){ 0 };

	struct file_state state = file_state_of(&st);

	if (S_ISLNK(st.st_mode))
		state.target = path_read_link(dir, name);
	else
		state.attributes = xattrs_get(dir, name);
	return state;
}

void file_state_clear(struct file_state *state)
{
	g_clear_pointer(&state->target, g_free);
	g_clear_pointer(&state->attributes, g_free);
}

char *file_identity(int dir, const char *name, int64_t *ret_born)
{
	struct statx st = { 0 };

	if (statx(dir, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &st) < 0)
		return NULL;
	if (ret_born)
		*ret_born =
			time_of(&(struct timespec){ st.stx_btime.tv_sec, st.stx_btime.tv_nsec });
	return g_strdup_printf("%u:%u %llu %lld.%09u", st.stx_dev_major, st.stx_dev_minor,
			       st.stx_ino, st.stx_btime.tv_sec, st.stx_btime.tv_nsec);
}

int open_below(int root, const char *relative, int flags)
{
	AUTO_CLOSE int on_the_way = -1;

	while (strnlen(relative, PATH_MAX) == PATH_MAX) {
		const char *slash = memrchr(relative, '/', PATH_MAX);

		if (!slash)
			return -ENAMETOOLONG;

		g_autofree char *part = g_strndup(relative, (size_t)(slash - relative));

		root = open_without_symlinks(root, part, O_PATH | O_DIRECTORY, 0, RESOLVE_BENEATH);
		close_fd(&on_the_way);
		on_the_way = root;
		if (root < 0)
			return root;
		relative = slash + 1;
	}
	return open_without_symlinks(root, relative, flags, 0, RESOLVE_BENEATH);
}

int open_parent_below(int root, const char *relative)
{
	g_autofree char *directory = g_path_get_dirname(relative);

	return open_below(root, directory, O_PATH | O_DIRECTORY);
}

int file_in_memory(GBytes *content)
{
	AUTO_CLOSE int fd = content ? or_errno(memfd_create("content", MFD_CLOEXEC)) : -EINVAL;

	return fd < 0 ? fd : file_write(fd, content) ?: take_fd(&fd);
}

int file_copy(int from, int to)
{
	off_t offset = 0;
	ssize_t copied;

	if (ioctl(to, FICLONE, from) == 0)
		return 0;
	while ((copied = sendfile(to, from, &offset, 1 << 30)) > 0)
		;
	return or_errno(copied);
}

bool file_contents_equal(int a, int b)
{
	char first[1 << 15], second[sizeof(first)];

	for (off_t at = 0;; at += (off_t)sizeof(first)) {
		ssize_t length = pread(a, first, sizeof(first), at);

		if (length < 0 || pread(b, second, sizeof(second), at) != length ||
		    memcmp(first, second, (size_t)length) != 0)
			return false;
		if (length < (ssize_t)sizeof(first))
			return true;
	}
}

bool bytes_are_binary(const void *bytes, size_t size)
{
	return size && memchr(bytes, '\0', MIN(size, BINARY_TEST_BYTES));
}

bool file_is_binary(int fd)
{
	char start[BINARY_TEST_BYTES];
	ssize_t length = pread(fd, start, sizeof(start), 0);

	return bytes_are_binary(start, (size_t)MAX(length, 0));
}

GBytes *file_read(int fd, size_t limit)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return NULL;
	if (!S_ISREG(st.st_mode) || (size_t)st.st_size > limit) {
		errno = S_ISREG(st.st_mode) ? EFBIG : EINVAL;
		return NULL;
	}

	g_autofree char *bytes = g_malloc((size_t)st.st_size + 1);
	ssize_t size = pread(fd, bytes, (size_t)st.st_size, 0);

	return size < 0 ? NULL : g_bytes_new_take(g_steal_pointer(&bytes), (size_t)size);
}

bool directory_is_locked(const char *path)
{
	struct stat st;

	return access(path, R_OK | X_OK) < 0 && lstat(path, &st) == 0 && S_ISDIR(st.st_mode) &&
	       st.st_uid == geteuid();
}

int file_write(int fd, GBytes *content)
{
	size_t size;
	const char *bytes = g_bytes_get_data(content, &size);

	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)done);

		if (written < 0)
			return -errno;
		done += (size_t)written;
	}
	return or_errno(ftruncate(fd, (off_t)size));
}

GBytes *file_read_path(const char *path, size_t limit)
{
	AUTO_CLOSE int fd =
		open_without_symlinks(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, 0);

	return fd < 0 ? NULL : file_read(fd, limit);
}

char *file_read_text(const char *path, size_t limit)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	g_autoptr(GBytes) bytes = fd < 0 ? NULL : file_read(fd, limit);
	size_t size = 0;
	const char *text = bytes ? g_bytes_get_data(bytes, &size) : NULL;

	if (size && memchr(text, '\0', size)) {
		errno = EILSEQ;
		return NULL;
	}
	return bytes ? g_strndup(size ? text : "", size) : NULL;
}

bool tree_each_moved(const char *from, const char *to,
		     bool (*visit)(const struct moved_name *name, void *data), void *data)
{
	FTS *tree = fts_open((char *[]){ (char *)from, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	bool goes_on = true;

	if (!tree)
		return visit(&(struct moved_name){ from, to }, data);
	for (FTSENT *entry; goes_on && (entry = fts_read(tree));) {
		g_autofree char *target = g_strconcat(to, entry->fts_path + strlen(from), NULL);
		bool is_closed = entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
				 entry->fts_info == FTS_ERR;

		goes_on =
			entry->fts_info == FTS_DP ||
			visit(&(struct moved_name){ entry->fts_path, target,
						    is_closed ? 0
							      : entry->fts_statp->st_mode & S_IFMT,
						    entry->fts_statp },
			      data);
	}
	fts_close(tree);
	return goes_on;
}

int tree_remove(int parent, const char *name)
{
	int r = or_errno(unlinkat(parent, name, 0));

	if (r != -EISDIR)
		return r;
	/* Go makes the directories of its modules read-only. */
	if (fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;

	int fd = open_without_symlinks(parent, name, O_RDONLY | O_DIRECTORY, 0, 0);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	r = MIN(fd, 0);
	for (const struct dirent *entry; dir && r == 0 && (entry = readdir(dir));)
		if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
			r = tree_remove(fd, entry->d_name);
	if (dir)
		closedir(dir);
	return r ?: or_errno(unlinkat(parent, name, AT_REMOVEDIR));
}
