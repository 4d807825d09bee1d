#include "tracer/tracee/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#include "agenttrace/common/path.h"
#include "tracer/tracee/proc.h"

struct fd_link descriptor_link(int fd)
{
	struct fd_link link;

	snprintf(link.path, sizeof(link.path), "/proc/self/fd/%d", fd);
	return link;
}

static int own_fds;

static void open_own_fds(void)
{
	own_fds = proc_open(getpid(), "fd", O_PATH | O_DIRECTORY);
}

static char *kernel_path(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char name[16];

	pthread_once(&once, open_own_fds);
	snprintf(name, sizeof(name), "%d", fd);
	return path_read_link(own_fds, name);
}

static char *name_in_parent(int parent, const struct stat *child)
{
	DIR *dir = fdopendir(openat(parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	char *name = NULL;
	struct stat st;

	if (!dir)
		return NULL;
	for (struct dirent *entry; !name && (entry = readdir(dir));)
		if (fstatat(parent, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
		    is_same_inode(&st, child))
			name = g_strdup(entry->d_name);
	closedir(dir);
	errno = ENAMETOOLONG;
	return name;
}

char *descriptor_path(int fd)
{
	char *path = kernel_path(fd);

	if (path || errno != ENAMETOOLONG)
		return path;

	/* The kernel gives up at PATH_MAX, so climb as getcwd does until it can take over. */
	g_autoptr(GString) tail = g_string_new(NULL);
	AUTO_CLOSE int at = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	while (!path && errno == ENAMETOOLONG) {
		AUTO_CLOSE int child = take_fd(&at);
		struct stat st;

		at = openat(child, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);

		g_autofree char *name =
			at >= 0 && fstat(child, &st) == 0 ? name_in_parent(at, &st) : NULL;

		if (!name) {
			errno = ENAMETOOLONG;
			return NULL;
		}
		g_string_prepend_c(g_string_prepend(tail, name), '/');
		path = kernel_path(at);
	}

	g_autofree char *head = path;

	return head ? g_strconcat(head, tail->str, NULL) : NULL;
}

uint64_t descriptor_mount(int fd)
{
	struct statx st = { 0 };

	statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &st);
	return st.stx_mnt_id;
}
