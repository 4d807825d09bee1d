#include "tracer/tracee/mount_ns.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "agenttrace/common/path.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/proc.h"

struct mount {
	uint64_t id;
	char *device;
	char *root;  /* the part of the file system that is mounted */
	char *point; /* and where, from the reader's root */
};

struct views {
	int root;
	struct statx root_id;
	bool may_differ;
	GPtrArray *ours;
	GPtrArray *theirs; /* of whichever caller we last looked at; checked on every use */
};

static int identify(int dir, const char *name, struct statx *ret)
{
	return or_errno(statx(dir, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW,
			      STATX_INO | STATX_MNT_ID, ret));
}

struct views *views_new(void)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statx id;

	if (root < 0 || identify(root, "", &id) < 0)
		return NULL;

	struct views *views = g_new0(struct views, 1);

	views->root = take_fd(&root);
	views->root_id = id;
	return views;
}

void views_may_differ(struct views *views)
{
	views->may_differ = true;
}

bool views_can_differ(const struct views *views)
{
	return views->may_differ;
}

int views_root(const struct views *views)
{
	return views->root;
}

int views_open_root(const struct views *views, pid_t tid, int *ret)
{
	*ret = -1;
	if (!views->may_differ)
		return 0;

	AUTO_CLOSE int root = proc_open(tid, "root", O_PATH);
	struct statx id;
	int r = root < 0 ? root : identify(root, "", &id);

	if (r == 0 &&
	    (id.stx_mnt_id != views->root_id.stx_mnt_id || id.stx_ino != views->root_id.stx_ino))
		*ret = take_fd(&root);
	return r;
}

bool views_path_is(const char *path, const struct stat *st)
{
	AUTO_CLOSE int fd = open_without_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0, 0);
	struct stat here;

	return fstat(fd, &here) == 0 && is_same_inode(&here, st);
}

static void mount_free(void *data)
{
	struct mount *mount = data;

	g_free(mount->device);
	g_free(mount->root);
	g_free(mount->point);
	g_free(mount);
}

static void read_mounts(pid_t tid, GPtrArray **mounts)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mountinfo", tid);
	g_autofree char *text = NULL;

	g_clear_pointer(mounts, g_ptr_array_unref);
	*mounts = g_ptr_array_new_with_free_func(mount_free);
	g_file_get_contents(path, &text, NULL, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		g_auto(GStrv) fields = g_strsplit(line, " ", 6);

		if (g_strv_length(fields) < 6)
			continue;

		struct mount mount = { strtoull(fields[0], NULL, 10), g_strdup(fields[2]),
				       g_strcompress(fields[3]), g_strcompress(fields[4]) };

		g_ptr_array_add(*mounts, g_memdup2(&mount, sizeof(mount)));
	}
}

/* Our path to the file @st, which the caller has at @path on its mount @id. */
static char *map_through_mounts(const struct views *views, uint64_t id, const char *path,
				const struct stat *st)
{
	FOR_EACH_PTR(const struct mount, theirs, views->theirs) {
		const char *below = theirs->id == id ? path_after(path, theirs->point) : NULL;

		if (!below)
			continue;

		g_autofree char *inside = g_build_filename(theirs->root, below, NULL);

		FOR_EACH_PTR(const struct mount, ours, views->ours) {
			const char *rest = streq(ours->device, theirs->device)
						   ? path_after(inside, ours->root)
						   : NULL;
			g_autofree char *candidate =
				rest ? g_build_filename(ours->point, rest, NULL) : NULL;

			if (candidate && views_path_is(candidate, st))
				return g_steal_pointer(&candidate);
		}
	}
	return NULL;
}

static char *our_name(struct views *views, pid_t tid, int dir, const char *name, const char *path)
{
	struct statx id;

	if (identify(dir, name, &id) < 0)
		return NULL;

	struct stat st = { .st_dev = makedev(id.stx_dev_major, id.stx_dev_minor),
			   .st_ino = id.stx_ino };

	if (views_path_is(path, &st))
		return g_strdup(path);

	/*
	 * Mount ids are reused and mounts move, so a table is trusted only if its answer checks
	 * out.
	 */
	char *found = views->theirs ? map_through_mounts(views, id.stx_mnt_id, path, &st) : NULL;

	if (found)
		return found;

	g_autofree char *link = g_strdup_printf("%d/root", tid);
	g_autofree char *root = path_read_link(proc_root(), link);

	if (!views->ours)
		read_mounts(getpid(), &views->ours);
	read_mounts(tid, &views->theirs);
	FOR_EACH_PTR(struct mount, mount, views->theirs) {
		g_autofree char *relative = mount->point;

		mount->point =
			g_build_filename(root ?: "/", streq(relative, "/") ? NULL : relative, NULL);
	}
	return map_through_mounts(views, id.stx_mnt_id, path, &st);
}

bool views_translate(struct views *views, pid_t tid, int dir, GString *path, const char *name)
{
	/* The last name can be a mount of its own. If it is absent, its folder decides. */
	g_autofree char *whole = name ? our_name(views, tid, dir, name, path->str) : NULL;

	if (whole) {
		g_string_assign(path, whole);
		return true;
	}
	if (name && faccessat(dir, name, F_OK, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0)
		return false;

	g_autofree char *folder = descriptor_path(dir);
	g_autofree char *rest = g_strdup(path_after(path->str, folder));
	g_autofree char *ours = rest ? our_name(views, tid, dir, "", folder) : NULL;

	if (ours)
		g_string_printf(path, "%s%s", streq(ours, "/") && *rest ? "" : ours, rest);
	return ours != NULL;
}
