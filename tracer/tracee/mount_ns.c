#include "tracer/tracee/mount_ns.h"

#include <fcntl.h>
#include <stdatomic.h>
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

struct mount_ns {
	int root;
	struct statx root_id;
	atomic_bool may_differ;
	GMutex lock; /* for the two pointers; a table does not change once it is read */
	GPtrArray *ours;
	GPtrArray *theirs; /* of whichever caller we last looked at; checked on every use */
};

static int identify(int dir, const char *name, struct statx *ret)
{
	return or_errno(statx(dir, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW,
			      STATX_INO | STATX_MNT_ID, ret));
}

struct mount_ns *mount_ns_new(void)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statx id;

	if (root < 0 || identify(root, "", &id) < 0)
		return NULL;

	struct mount_ns *mount_ns = g_new0(struct mount_ns, 1);

	mount_ns->root = take_fd(&root);
	mount_ns->root_id = id;
	return mount_ns;
}

void mount_ns_may_differ(struct mount_ns *mount_ns)
{
	mount_ns->may_differ = true;
}

bool mount_ns_can_differ(const struct mount_ns *mount_ns)
{
	return mount_ns->may_differ;
}

int mount_ns_root(const struct mount_ns *mount_ns)
{
	return mount_ns->root;
}

int mount_ns_open_root(const struct mount_ns *mount_ns, pid_t tid, int *ret)
{
	*ret = -1;
	if (!mount_ns->may_differ)
		return 0;

	AUTO_CLOSE int root = proc_open(tid, "root", O_PATH);
	struct statx id;
	int r = root < 0 ? root : identify(root, "", &id);

	if (r == 0 && (id.stx_mnt_id != mount_ns->root_id.stx_mnt_id ||
		       id.stx_ino != mount_ns->root_id.stx_ino))
		*ret = take_fd(&root);
	return r;
}

bool path_leads_to(const char *path, const struct stat *st)
{
	AUTO_CLOSE int fd = open_without_symlinks(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0, 0);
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

/* The mounts of @tid, with their points as seen from outside its root. */
static GPtrArray *read_mounts(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mountinfo", tid);
	g_autofree char *link = g_strdup_printf("%d/root", tid);
	g_autofree char *root = path_read_link(proc_root(), link);
	g_autofree char *text = NULL;
	GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);

	g_file_get_contents(path, &text, NULL, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		g_auto(GStrv) fields = g_strsplit(line, " ", 6);

		if (g_strv_length(fields) < 6)
			continue;

		g_autofree char *point = g_strcompress(fields[4]);
		struct mount mount = { strtoull(fields[0], NULL, 10), g_strdup(fields[2]),
				       g_strcompress(fields[3]),
				       g_build_filename(root ?: "/",
							streq(point, "/") ? NULL : point, NULL) };

		g_ptr_array_add(mounts, g_memdup2(&mount, sizeof(mount)));
	}
	return mounts;
}

/* A reference to the table in *@slot, which is read from @tid if it is missing or @is_stale. */
static GPtrArray *mount_table(struct mount_ns *mount_ns, GPtrArray **slot, pid_t tid, bool is_stale)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mount_ns->lock);

	if (!*slot || is_stale) {
		g_clear_pointer(slot, g_ptr_array_unref);
		*slot = read_mounts(tid);
	}
	return g_ptr_array_ref(*slot);
}

/* Our path to the file @st, which the caller has at @path on its mount @id. */
static char *map_through_mounts(const GPtrArray *our_table, const GPtrArray *their_table,
				uint64_t id, const char *path, const struct stat *st)
{
	FOR_EACH_PTR(const struct mount, theirs, their_table) {
		const char *below = theirs->id == id ? path_after(path, theirs->point) : NULL;

		if (!below)
			continue;

		g_autofree char *inside = g_build_filename(theirs->root, below, NULL);

		FOR_EACH_PTR(const struct mount, ours, our_table) {
			const char *rest = streq(ours->device, theirs->device)
						   ? path_after(inside, ours->root)
						   : NULL;
			g_autofree char *candidate =
				rest ? g_build_filename(ours->point, rest, NULL) : NULL;

			if (candidate && path_leads_to(candidate, st))
				return g_steal_pointer(&candidate);
		}
	}
	return NULL;
}

static char *our_name(struct mount_ns *mount_ns, pid_t tid, int dir, const char *name,
		      const char *path)
{
	struct statx id;

	if (identify(dir, name, &id) < 0)
		return NULL;

	struct stat st = { .st_dev = makedev(id.stx_dev_major, id.stx_dev_minor),
			   .st_ino = id.stx_ino };

	if (path_leads_to(path, &st))
		return g_strdup(path);

	/*
	 * Mount ids are reused and mounts move, so a table is trusted only if its answer checks
	 * out.
	 */
	g_autoptr(GPtrArray) ours = mount_table(mount_ns, &mount_ns->ours, getpid(), false);
	g_autoptr(GPtrArray) cached = mount_table(mount_ns, &mount_ns->theirs, tid, false);
	char *found = map_through_mounts(ours, cached, id.stx_mnt_id, path, &st);

	if (found)
		return found;

	g_autoptr(GPtrArray) fresh = mount_table(mount_ns, &mount_ns->theirs, tid, true);

	return map_through_mounts(ours, fresh, id.stx_mnt_id, path, &st);
}

bool mount_ns_translate(struct mount_ns *mount_ns, pid_t tid, int dir, GString *path,
			const char *name)
{
	/* The last name can be a mount of its own. If it is absent, its directory decides. */
	g_autofree char *whole = name ? our_name(mount_ns, tid, dir, name, path->str) : NULL;

	if (whole) {
		g_string_assign(path, whole);
		return true;
	}
	if (name && faccessat(dir, name, F_OK, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0)
		return false;

	g_autofree char *directory = descriptor_path(dir);
	g_autofree char *rest = g_strdup(path_after(path->str, directory));
	g_autofree char *ours = rest ? our_name(mount_ns, tid, dir, "", directory) : NULL;

	if (ours)
		g_string_printf(path, "%s%s", streq(ours, "/") && *rest ? "" : ours, rest);
	return ours != NULL;
}
