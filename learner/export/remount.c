#include "learner/export/remount.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "agenttrace/common/path.h"

struct watched {
	const char *path;
	bool hides;
	int watch;
	bool was_replaced;
};

struct remounter {
	int inotify;
	GArray *paths; /* struct watched */
};

static int watch(struct remounter *remounter, const struct mount_list *mounts,
		 const GPtrArray *paths)
{
	FOR_EACH_PTR(const char, path, paths) {
		g_autofree char *directory = g_path_get_dirname(path);
		struct watched watched = { path, paths != mounts->frozen };

		/* Otherwise the sandbox has a directory of its own there, which nobody outside
		 * changes. */
		if (!mount_list_shows(mounts, directory) || access(directory, R_OK) < 0)
			continue;
		watched.watch =
			inotify_add_watch(remounter->inotify, directory, IN_CREATE | IN_MOVED_TO);
		if (watched.watch < 0)
			return -errno;
		g_array_append_val(remounter->paths, watched);
	}
	return 0;
}

struct remounter *remounter_new(const struct mount_list *mounts, struct error *err)
{
	g_autoptr(Remounter) remounter = g_new(struct remounter, 1);

	*remounter = (struct remounter){ inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
					 g_array_new(FALSE, FALSE, sizeof(struct watched)) };

	const GPtrArray *lists[] = { mounts->frozen, mounts->masked, mounts->hidden };
	int r = MIN(or_errno(remounter->inotify), 0);

	FOR_EACH(list, lists)
		r = r ?: watch(remounter, mounts, *list);
	if (r == 0)
		return g_steal_pointer(&remounter);
	error_errno(err, r, "cannot watch the files that must stay protected");
	error_hint(err, r, "raise fs.inotify.max_user_instances and max_user_watches with sysctl");
	return NULL;
}

void remounter_free(struct remounter *remounter)
{
	close_fd(&remounter->inotify);
	g_array_unref(remounter->paths);
	g_free(remounter);
}

int remounter_descriptor(const struct remounter *remounter)
{
	return remounter->inotify;
}

static bool note_event(struct remounter *remounter, const struct inotify_event *event)
{
	bool found = false;

	for (guint i = 0; i < remounter->paths->len; i++) {
		struct watched *watched = &g_array_index(remounter->paths, struct watched, i);

		if ((event->mask & IN_Q_OVERFLOW) || (event->wd == watched->watch && event->len &&
						      streq(event->name, path_name(watched->path))))
			found = watched->was_replaced = true;
	}
	return found;
}

bool remounter_has_work(struct remounter *remounter)
{
	char events[1 << 14] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t size = read(remounter->inotify, events, sizeof(events));
	bool found = false;

	for (char *at = events; at < events + MAX(size, 0);) {
		const struct inotify_event *event = (void *)at;

		found |= note_event(remounter, event);
		at += sizeof(*event) + event->len;
	}
	return found;
}

/* The user made the sandbox's user namespace, and so has every capability in it. */
static int enter_sandbox(pid_t inside)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/mnt", inside);
	AUTO_CLOSE int mounts = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int users = mounts < 0 ? -1 : ioctl(mounts, NS_GET_USERNS);

	/* EINVAL means that we are in it already, as root may be. */
	if (users < 0 || (setns(users, CLONE_NEWUSER) < 0 && errno != EINVAL))
		return -errno;
	return or_errno(setns(mounts, CLONE_NEWNS));
}

/* A masked file is hidden from now on, as the new one has not been searched for secrets. */
static int mount_again(const struct watched *watched)
{
	const char *path = watched->path;
	struct statvfs fs;
	struct stat st;

	if (lstat(path, &st) < 0)
		return errno == ENOENT ? 0 : -errno;
	if (S_ISLNK(st.st_mode))
		return -ELOOP;
	if (watched->hides && S_ISDIR(st.st_mode))
		return or_errno(mount("tmpfs", path, "tmpfs", MS_RDONLY, NULL));
	if (mount(watched->hides ? "/dev/null" : path, path, NULL, MS_BIND | MS_REC, NULL) < 0 ||
	    statvfs(path, &fs) < 0)
		return -errno;

	/* These flags are locked, so they must be repeated. Their ST_ and MS_ values are the same.
	 */
	unsigned long kept = fs.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);

	return or_errno(mount(
		NULL, path, NULL,
		MS_REMOUNT | MS_BIND | MS_RDONLY | kept | (watched->hides ? MS_NODEV : 0), NULL));
}

int remounter_work(struct remounter *remounter, pid_t inside, struct error *err)
{
	for (guint i = 0; i < remounter->paths->len; i++) {
		struct watched *watched = &g_array_index(remounter->paths, struct watched, i);
		int status = 0;

		if (!watched->was_replaced)
			continue;
		watched->was_replaced = false;

		pid_t pid = fork();

		if (pid == 0)
			_exit(-(enter_sandbox(inside) ?: mount_again(watched)));

		int r = pid < 0 || waitpid(pid, &status, 0) < 0 ? -errno
			: status				? -(WEXITSTATUS(status) ?: EINTR)
								: 0;

		if (r < 0)
			return error_errno(err, r, "%s was replaced, and cannot be protected again",
					   watched->path);
	}
	return 0;
}
