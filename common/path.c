#include "agenttrace/common/path.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

const char *path_after(const char *path, const char *directory)
{
	if (!directory || !path || *path != '/')
		return NULL;
	if (streq(directory, "/"))
		return path[1] ? path : "";

	size_t length = strlen(directory);

	if (strncmp(path, directory, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

bool path_is_within(const char *path, const char *directory)
{
	return path_after(path, directory) != NULL;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool path_to_parent(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || !path[1])
		return false;
	slash[slash == path] = '\0';
	return true;
}

char *path_read_link(int dir, const char *name)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir, name, target, sizeof(target));

	return length < 0 ? NULL : g_strndup(target, (size_t)length);
}

int open_without_symlinks(int dir, const char *path, int flags, mode_t mode, uint64_t resolve)
{
	struct open_how how = { (unsigned)flags | O_CLOEXEC, mode, resolve | RESOLVE_NO_SYMLINKS };

	return or_errno(syscall(SYS_openat2, dir, path, &how, sizeof(how)));
}

char *path_resolve(const char *path, bool (*follow)(const char *link, void *data), void *data)
{
	/*
	 * Most paths hold no symlink. One openat2() can confirm that, and saves a readlink for each
	 * name.
	 */
	AUTO_CLOSE int plain =
		strstr(path, "..") ? -ELOOP : open_without_symlinks(AT_FDCWD, path, O_PATH, 0, 0);

	if (*path == '/' && (plain >= 0 || plain == -ENOENT))
		return g_canonicalize_filename(path + strspn(path, "/") - 1, NULL);

	g_autofree char *pending = g_strdup(path);
	g_autofree char *done = g_strdup("/");
	char *rest = pending;
	int links = 0;

	while (rest) {
		const char *name = strsep(&rest, "/");

		if (streq(name, ".."))
			path_to_parent(done);
		if (!*name || streq(name, ".") || streq(name, ".."))
			continue;

		g_autofree char *next = g_build_filename(done, name, NULL);
		/*
		 * These symlinks lead somewhere else for each process, so records and profiles keep
		 * them unresolved.
		 */
		bool personal = path_is_within(next, "/proc/self") ||
				path_is_within(next, "/proc/thread-self");
		g_autofree char *target = personal ? NULL : path_read_link(AT_FDCWD, next);

		if (!target) {
			g_free(done);
			done = g_steal_pointer(&next);
			continue;
		}
		if (++links > MOST_SYMLINKS || (follow && !follow(next, data)))
			return NULL;
		if (*target == '/')
			done[1] = '\0';
		rest = g_strconcat(target, "/", rest, NULL);
		g_free(pending);
		pending = rest;
	}
	return g_steal_pointer(&done);
}
