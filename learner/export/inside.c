#include "learner/export/inside.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

static int enter(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/mnt", pid);
	AUTO_CLOSE int mounts = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int users = mounts < 0 ? -1 : ioctl(mounts, NS_GET_USERNS);

	/* EINVAL means that we are in it already, as root may be. */
	if (users < 0 || (setns(users, CLONE_NEWUSER) < 0 && errno != EINVAL))
		return -errno;
	return or_errno(setns(mounts, CLONE_NEWNS));
}

int inside_call(pid_t pid, int (*work)(const void *data), const void *data)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(-(enter(pid) ?: work(data)));
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return -errno;
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}
