/*
 * Makes a seeded random sequence of file calls in the current directory, and prints each result.
 * usage: shuffle SEED COUNT [tame [no-links]]. A tame one stays within the directory and locks
 * nothing up. The second word keeps it from making hard links.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define PICK(...) ((long[]){ __VA_ARGS__ })[pick(COUNT(((long[]){ __VA_ARGS__ })))]

enum {
	FIRST_SLOT = 100,
	SLOTS = 6,
};

static unsigned long long state;
static bool tame, no_links;

static unsigned pick(size_t count)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (unsigned)((state >> 33) % count);
}

static int slot(void)
{
	return FIRST_SLOT + (int)pick(SLOTS);
}

static void make_path(char path[64], bool may_be_odd)
{
	static const char *const names[] = { "a", "b", "c", "d" };
	static const char *const endings[] = { "/", "/.", "//", "/../a", "/../b/", "/.." };
	int length = 0;

	if (may_be_odd && !pick(12))
		length = sprintf(path, "/proc/self/fd/%d%s", slot(), pick(3) ? "/" : "");
	if (length && path[length - 1] != '/')
		return;
	for (long depth = PICK(1, 1, 1, 2, 2, 3); depth > 0; depth--)
		length += sprintf(path + length, "%s%s", names[pick(4)], depth > 1 ? "/" : "");
	if (may_be_odd && !pick(8))
		sprintf(path + length, "%s", endings[pick(COUNT(endings))]);
	if (may_be_odd && !pick(40))
		path[0] = '\0';
}

/* Writes to a new descriptor, says what it is like, and keeps it in a slot. */
static long use(long result)
{
	int fd = (int)result;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return -1;

	int flags = fcntl(fd, F_GETFL);
	ssize_t written = S_ISREG(st.st_mode) ? dprintf(fd, "%u\n", pick(1000)) : 0;

	/* Reopening through /proc cannot keep O_NOFOLLOW, and 32-bit programs get O_LARGEFILE. */
	printf(" fd %d flags %o %d mode %o links %d wrote %d", fd,
	       flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_PATH | O_DIRECTORY),
	       fcntl(fd, F_GETFD), st.st_mode, (int)st.st_nlink, written > 0);
	if (!tame)
		dup2(fd, slot());
	return close(fd);
}

static long any_open(int dir, const char *path, mode_t mode)
{
	long flags = PICK(O_RDONLY, O_WRONLY, O_RDWR) | O_NONBLOCK;

	flags |= PICK(0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_DIRECTORY);
	flags |= PICK(0, 0, O_TRUNC, O_APPEND, O_NOFOLLOW, O_CLOEXEC, O_DIRECTORY, O_TMPFILE);
	if (!pick(6))
		flags = PICK(O_RDONLY | O_DIRECTORY, O_PATH, O_PATH | O_NOFOLLOW);
	printf(" open %lo", flags);
	if ((flags & O_PATH) || pick(4))
		return use(syscall(SYS_openat, dir, path, flags, mode));

	struct open_how how = { (unsigned long)flags, flags & O_CREAT ? mode : 0 };

	how.resolve = (unsigned long)PICK(0, RESOLVE_BENEATH, RESOLVE_IN_ROOT, RESOLVE_NO_SYMLINKS,
					  RESOLVE_NO_MAGICLINKS, RESOLVE_NO_XDEV);
	printf(" resolve %d", (int)how.resolve);
	return use(syscall(SYS_openat2, dir, path, &how, sizeof(how)));
}

static bool is_descriptor_link(const char *path)
{
	return strncmp(path, "/", 1) == 0 && strlen(path) <= strlen("/proc/self/fd/100/");
}

static long change_name(int dir, const char *path, mode_t mode)
{
	int dir2 = tame || pick(4) ? AT_FDCWD : slot();
	unsigned choice = pick(9);
	long flags = 0;
	char path2[64] = "";

	make_path(path2, !tame);
	/*
	 * Trying to remove an entry of one's own /proc/self/fd fails either way, with another
	 * errno.
	 */
	if (choice != 5 && (is_descriptor_link(path) || is_descriptor_link(path2)))
		return 0;
	if (choice >= 3)
		flags = choice < 5   ? PICK(0, AT_REMOVEDIR)
			: choice < 6 ? PICK(0, AT_SYMLINK_FOLLOW)
				     : PICK(0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE);
	printf(" name %u %d \"%s\" %lx", choice, dir2, path2, flags);
	if (choice < 2)
		return mkdirat(dir, path, mode | 0700);
	if (choice < 3)
		return tame || pick(4) ? symlinkat(path2, dir, path) : mkfifoat(dir, path, mode);
	if (choice < 5)
		return unlinkat(dir, path, (int)flags);
	if (choice < 6)
		return no_links ? 0 : linkat(dir, path, dir2, path2, (int)flags);
	return renameat2(dir, path, dir2, path2, (unsigned)flags);
}

static long change_attribute(int dir, const char *path, mode_t mode)
{
	struct timespec times[2] = { { 1000 }, { 2000 + pick(9) } };
	int flags = (int)PICK(0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH), fd = slot();
	unsigned choice = pick(tame ? 2 : 11);
	struct stat st;

	printf(" attribute %u %x %d", choice, flags, fd);
	switch (choice) {
	case 0:
		/* The run must not lock itself out of the directories that it started in. */
		return strstr(path, "..") ? 0 : syscall(SYS_fchmodat, dir, path, mode | 0100);
	case 1:
		return truncate(path, pick(20));
	case 2:
		return fchmod(fd, mode | 0700);
	case 3:
		return ftruncate(fd, pick(20));
	case 4:
		return fchownat(dir, path, (uid_t)PICK(-1, -1, 0), (gid_t)-1, flags);
	case 5:
		return futimens(fd, times);
	case 6:
		if (utimensat(dir, path, times, flags) < 0 || fstatat(dir, path, &st, flags) < 0)
			return -1;
		return st.st_mtime;
	case 7:
		return lsetxattr(path, "user.a", "b", 1, (int)PICK(0, XATTR_CREATE));
	case 8:
		return fsetxattr(fd, "user.a", "c", 1, XATTR_REPLACE);
	case 9:
		return removexattr(path, "user.a");
	default:
		return umask((mode_t)PICK(0, 022, 077));
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	state = strtoull(argv[1], NULL, 10);
	tame = argc > 3;
	no_links = argc > 4;
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		int dir = tame || pick(4) ? AT_FDCWD : slot();
		mode_t mode =
			(mode_t)(PICK(0777, 0755, 0644, 0600, 0444, 0200) | (tame ? 0600 : 0));
		unsigned family = pick(4);
		char path[64] = "";

		make_path(path, !tame);
		printf("%d \"%s\" %o", dir, path, mode);

		long result = (family == 0   ? any_open
			       : family == 1 ? change_attribute
					     : change_name)(dir, path, mode);

		printf(" = %ld %s\n", result, result < 0 ? strerrorname_np(errno) : "");
	}
	return 0;
}
