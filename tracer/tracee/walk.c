#include "tracer/tracee/walk.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "agenttrace/common/path.h"
#include "agenttrace/common/shortcuts.h"
#include "agenttrace/common/text.h"
#include "tracer/tracee/descriptor.h"
#include "tracer/tracee/mount_ns.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/tasks.h"

enum {
	PROC_ROOT_INODE = 1,
};

#define SCOPED (RESOLVE_BENEATH | RESOLVE_IN_ROOT)

/* Steps return 0 to go on, DONE at the last name, or the -errno that the caller would get. */
enum {
	DONE = 1,
};

struct walker {
	const struct caller *caller;
	unsigned flags;
	uint64_t resolve;
	struct resolved_path *place;

	int root; /* borrowed from mount_ns, unless it is own_root */
	int own_root;
	char *root_path;
	int at;	       /* the directory reached; may be root */
	GString *path; /* its path in the caller's mount namespace; empty for / */
	char *text;    /* owns rest */
	char *rest;
	int link_count;
	int trouble; /* our own failure */
};

static void move_to(struct walker *w, int fd)
{
	if (w->at != w->root)
		close_fd(&w->at);
	w->at = fd;
}

static void set_path(struct walker *w, const char *path)
{
	g_string_assign(w->path, streq(path, "/") ? "" : path);
}

/* Appends names by their spelling, which is right as long as none is a link. */
static void append_names(GString *path, const char *names)
{
	while (*names) {
		size_t length = strcspn(names, "/");

		if (length == 2 && names[0] == '.' && names[1] == '.') {
			const char *slash = strrchr(path->str, '/');

			g_string_truncate(path, slash ? (size_t)(slash - path->str) : 0);
		} else if (length > 1 || (length == 1 && *names != '.')) {
			g_string_append_c(path, '/');
			g_string_append_len(path, names, (gssize)length);
		}
		names += length + (names[length] == '/');
	}
}

static int fail_ourselves(struct walker *w, int code)
{
	w->trouble = code;
	return code;
}

/*
 * The kernel appends " (deleted)" to the @path of an unlinked file, but a real name can end so too.
 * A wrong guess would judge one file as another. Returns 1, 0, or -errno if we cannot tell.
 */
static int is_deleted(int fd, const char *path)
{
	struct stat st, named;

	if (!g_str_has_suffix(path, " (deleted)"))
		return 0;
	if (fstat(fd, &st) < 0)
		return -errno;
	if (!st.st_nlink || S_ISDIR(st.st_mode))
		return !st.st_nlink;

	/* It has a name, but that may be another hard link. */
	AUTO_CLOSE int found = open_without_symlinks(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0, 0);

	if (found < 0)
		return found == -ENOENT ? 1 : found;
	return fstat(found, &named) < 0 ? -errno : !is_same_inode(&st, &named);
}

/* Asks the kernel what the file that we are at is called. */
static int name_by_kernel(struct walker *w)
{
	g_autofree char *path = descriptor_path(w->at);
	int deleted = path ? is_deleted(w->at, path) : -errno;

	if (!path || deleted < 0)
		return fail_ourselves(w, deleted);
	w->place->deleted = deleted;
	if (w->place->deleted)
		path[strlen(path) - strlen(" (deleted)")] = '\0';
	w->place->anonymous =
		*path != '/' || (w->place->deleted && g_str_has_prefix(path, "/memfd:"));
	set_path(w, path);
	return 0;
}

/* Moves to @fd, which we got other than by a name. */
static int jump(struct walker *w, int fd)
{
	move_to(w, fd);
	return name_by_kernel(w);
}

static int jump_to_start(struct walker *w, int dirfd)
{
	char name[32] = "cwd";

	if (dirfd != AT_FDCWD)
		snprintf(name, sizeof(name), "fd/%d", dirfd);

	int fd = proc_open(w->caller->tid, name, O_PATH);

	if (fd == -ENOENT)
		return -EBADF;
	return fd < 0 ? fail_ourselves(w, fd) : jump(w, fd);
}

static int jump_to_root(struct walker *w)
{
	if (w->resolve & RESOLVE_BENEATH)
		return -EXDEV;
	if ((w->resolve & RESOLVE_NO_XDEV) && w->at >= 0 &&
	    descriptor_mount(w->at) != descriptor_mount(w->root))
		return -EXDEV;
	move_to(w, w->root);
	set_path(w, w->root_path ?: "/");
	w->place->deleted = false;
	return 0;
}

static int enter(struct walker *w, const char *names)
{
	int fd = open_without_symlinks(w->at, names, O_PATH | O_DIRECTORY, 0,
				       w->resolve & RESOLVE_NO_XDEV);

	if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM)
		return fail_ourselves(w, fd);
	if (fd < 0)
		return fd;
	move_to(w, fd);
	append_names(w->path, names);
	w->place->deleted = false;
	return 0;
}

/*
 * The kernel names the parent for us. Cutting a name off our own text would go wrong if the
 * directory has been moved since we entered it: we would then judge one path and open another.
 */
static int climb(struct walker *w)
{
	if (streq(w->path->str, streq(w->root_path ?: "/", "/") ? "" : w->root_path))
		return w->resolve & RESOLVE_BENEATH ? -EXDEV : 0;
	return enter(w, "..") ?: name_by_kernel(w);
}

/* Takes all directories up to the last name, or up to a "..", in one call if none is a link. */
static int enter_plain_directories(struct walker *w)
{
	char *end = w->rest;

	for (char *at = w->rest;;) {
		char *slash = strchrnul(at, '/');
		char *next = slash + strspn(slash, "/");

		if (!*next || (slash == at + 2 && at[0] == '.' && at[1] == '.'))
			break;
		end = slash;
		at = next;
	}
	if (end == w->rest || !shortcuts_are_on())
		return 0;
	*end = '\0';

	int r = enter(w, w->rest);

	*end = '/';
	if (r == 0)
		w->rest = end + strspn(end, "/");
	return r == -ELOOP || r == -ENAMETOOLONG ? 0 : r;
}

/* Goes on with @target in place of the name just read, which was followed by @after. */
static int substitute(struct walker *w, const char *target, const char *after)
{
	char *text = g_strconcat(target, after, NULL);

	g_free(w->text);
	w->text = text;
	w->rest = text + strspn(text, "/");
	return (*text == '/' ? jump_to_root(w) : 0) ?: enter_plain_directories(w);
}

static pid_t proc_owner(const char *path, const char **ret_after)
{
	const char *at = path_after(path, "/proc");
	char *end = NULL;
	long pid = at && *at && g_ascii_isdigit(at[1]) ? strtol(at + 1, &end, 10) : 0;

	if (ret_after)
		*ret_after = end;
	return pid && (!*end || *end == '/') ? (pid_t)pid : 0;
}

/* /proc/self names whoever reads it, and that must be the caller, not us. */
static int follow_self(struct walker *w, const char *name, const char *after)
{
	const struct caller *caller = w->caller;
	g_autofree char *target = streq(name, "self")
					  ? g_strdup_printf("%d", caller->pid)
					  : g_strdup_printf("%d/task/%d", caller->pid, caller->tid);
	int proc = or_errno(fcntl(proc_root(), F_DUPFD_CLOEXEC, 0));

	if (proc < 0)
		return fail_ourselves(w, proc);
	move_to(w, proc);
	set_path(w, "/proc");
	return substitute(w, target, after);
}

static int end_at_descriptor(struct walker *w)
{
	w->place->name = g_strdup("");
	return fstat(w->at, &w->place->st) < 0 ? -errno : DONE;
}

/* Such a link leads to an open file, which its text only describes. */
static int follow_magic(struct walker *w, const char *name, char *after)
{
	struct resolved_path *place = w->place;
	pid_t owner = proc_owner(w->path->str, NULL);

	if (w->resolve & RESOLVE_NO_MAGICLINKS)
		return -ELOOP;
	if (w->resolve & (SCOPED | RESOLVE_NO_XDEV))
		return -EXDEV;
	if (owner != w->caller->pid && !place->outsider &&
	    !tasks_is_inside(w->caller->tasks, owner))
		place->outsider = owner ?: -1;
	place->via_proc_root |= streq(name, "root");
	place->via_proc_link = true;

	bool own_fd = owner == w->caller->pid && g_str_has_suffix(w->path->str, "/fd");
	int fd = or_errno(openat(w->at, name, O_PATH | O_CLOEXEC));
	int r = fd < 0 ? fd : jump(w, fd);

	if (r < 0)
		return r;
	w->rest = after + strspn(after, "/");
	if (*w->rest)
		return enter_plain_directories(w);
	place->via_fd = own_fd ? (int)strtol(name, NULL, 10) : -1;
	return end_at_descriptor(w);
}

/* fs.protected_symlinks, which the kernel cannot apply for us as we follow links by hand. */
static bool is_protected(int dir, const struct stat *link)
{
	g_autofree char *setting = NULL;
	struct stat st;

	return link->st_uid != 0 && link->st_uid != own_uid() && fstat(dir, &st) == 0 &&
	       (st.st_mode & (S_ISVTX | S_IWOTH)) == (S_ISVTX | S_IWOTH) &&
	       st.st_uid != link->st_uid &&
	       g_file_get_contents("/proc/sys/fs/protected_symlinks", &setting, NULL, NULL) &&
	       *setting == '1';
}

static void note_link(struct walker *w, const char *name)
{
	g_autofree char *path = g_strconcat(w->path->str, "/", name, NULL);
	struct resolved_path *place = w->place;

	if (place->st.st_uid == own_uid())
		place->own_symlink_time = MAX(place->own_symlink_time, time_of(&place->st.st_ctim));
	/* A symlink that only the caller's mounts have is none that a rule could name. */
	if (place->other_view && !path_leads_to(path, &place->st))
		return;
	if (place->links)
		g_string_append_c(place->links, ' ');
	else
		place->links = g_string_sized_new(64);
	text_append_word(place->links, path);
}

static int follow(struct walker *w, const char *name, char *after)
{
	struct statfs fs;
	struct stat dir;

	if (++w->link_count > MOST_SYMLINKS || (w->resolve & RESOLVE_NO_SYMLINKS))
		return -ELOOP;
	if (major(w->place->st.st_dev) == 0 && fstatfs(w->at, &fs) == 0 &&
	    fs.f_type == PROC_SUPER_MAGIC) {
		if (fstat(w->at, &dir) < 0 || dir.st_ino != PROC_ROOT_INODE)
			return follow_magic(w, name, after);
		if (streq(name, "self") || streq(name, "thread-self"))
			return follow_self(w, name, after);
	} else {
		note_link(w, name);
	}
	if (is_protected(w->at, &w->place->st))
		return -EACCES;

	g_autofree char *target = path_read_link(w->at, name);

	/* If it has been replaced or removed since the stat, take the same step again. */
	if (!target)
		return errno == EINVAL || errno == ENOENT ? 0 : -errno;
	return substitute(w, target, after);
}

static int end_at_directory(struct walker *w, enum last_name last)
{
	w->place->last = last;
	w->place->name = g_strdup(".");
	return fstatat(w->at, ".", &w->place->st, 0) < 0 ? -errno : DONE;
}

static int end_at_name(struct walker *w, const char *name, int error)
{
	if (!error && (w->resolve & RESOLVE_NO_XDEV)) {
		AUTO_CLOSE int fd =
			open_without_symlinks(w->at, name, O_PATH | O_NOFOLLOW, 0, RESOLVE_NO_XDEV);

		if (fd == -EXDEV)
			return fd;
	}
	w->place->name = g_strdup(name);
	w->place->error = error;
	w->place->deleted = false;
	append_names(w->path, name);
	return DONE;
}

static int step(struct walker *w)
{
	struct resolved_path *place = w->place;
	char *after = strchrnul(w->rest, '/');
	char *next = after + strspn(after, "/");
	g_autofree char *name = g_strndup(w->rest, (size_t)(after - w->rest));
	bool last = !*next;
	int r;

	if (!*name)
		return end_at_directory(w, LAST_ROOT);
	place->slash |= last && *after;
	if (streq(name, ".") || streq(name, "..")) {
		r = name[1] ? climb(w) : 0;
		if (r < 0)
			return r;
		w->rest = next;
		return last ? end_at_directory(w, name[1] ? LAST_DOT_DOT : LAST_DOT)
			    : enter_plain_directories(w);
	}

	r = or_errno(fstatat(w->at, name, &place->st, AT_SYMLINK_NOFOLLOW));
	if (r == 0 && S_ISLNK(place->st.st_mode) &&
	    (!last || (place->slash ? !(w->flags & WALK_ENTRY) : w->flags & WALK_FOLLOW)))
		return follow(w, name, after);
	if (last && (r == 0 || r == -ENOENT || r == -ENAMETOOLONG))
		return end_at_name(w, name, -r);
	r = r ?: enter(w, name);
	/* A symlink has taken its place since the stat, so take the same step again. */
	if (r == -ELOOP && ++w->link_count <= MOST_SYMLINKS)
		return 0;
	if (r == 0)
		w->rest = next;
	return r;
}

static int choose_root(struct walker *w, int dirfd)
{
	int r = mount_ns_open_root(w->caller->mount_ns, w->caller->tid, &w->own_root);

	if (r < 0)
		return fail_ourselves(w, r);
	w->place->other_view = w->own_root >= 0;
	if (w->resolve & SCOPED) {
		r = jump_to_start(w, dirfd);
		if (r < 0)
			return r;
		close_fd(&w->own_root);
		w->own_root = w->at;
	}
	w->root = w->own_root >= 0 ? w->own_root : mount_ns_root(w->caller->mount_ns);
	if (w->own_root < 0)
		return 0;
	w->root_path = descriptor_path(w->root);
	return w->root_path ? 0 : fail_ourselves(w, -errno);
}

/*
 * Half of a compiler's opens are searches that miss. If an open that follows no symlink gives
 * ENOENT, the path is absent and needs no walk.
 */
static bool is_plainly_absent(const struct walker *w, const char *path)
{
	if (!(w->flags & WALK_OFTEN_ABSENT) || *path != '/' || w->own_root >= 0 || w->resolve ||
	    strstr(path, "..") || !shortcuts_are_on())
		return false;

	AUTO_CLOSE int fd = open_without_symlinks(AT_FDCWD, path, O_PATH, 0, 0);

	return fd == -ENOENT;
}

static int run(struct walker *w, int dirfd, const char *path)
{
	if (!*path && !(w->flags & WALK_EMPTY))
		return -ENOENT;
	if (*path == '/' && (w->resolve & RESOLVE_BENEATH))
		return -EXDEV;

	int r = choose_root(w, dirfd);

	if (r == 0 && *path != '/' && w->at < 0)
		r = jump_to_start(w, dirfd);
	if (r == 0 && !*path) {
		w->place->via_fd = MAX(dirfd, -1);
		return end_at_descriptor(w);
	}
	if (r == 0 && is_plainly_absent(w, path)) {
		w->text = w->rest = g_strdup(path);
		return jump_to_root(w) ?: -ENOENT;
	}
	r = r ?: substitute(w, path, "");
	while (r == 0)
		r = step(w);
	return r;
}

static void name_place(struct walker *w)
{
	struct resolved_path *place = w->place;
	const char *after;

	if (!w->path->len)
		g_string_append_c(w->path, '/');
	if (place->other_view && !place->anonymous)
		place->foreign = !mount_ns_translate(w->caller->mount_ns, w->caller->tid, w->at,
						     w->path, place->dir >= 0 ? place->name : NULL);
	place->owner = proc_owner(w->path->str, &after);
	if (place->owner == w->caller->pid) {
		place->owner = 0;
		g_string_erase(w->path, 0, after - w->path->str);
		g_string_prepend(w->path, "/proc/self");
	}
	place->path = g_string_free(g_steal_pointer(&w->path), FALSE);
}

static int finish(struct walker *w, int r)
{
	struct resolved_path *place = w->place;

	if (r == DONE) {
		place->dir = w->at == w->root ? fcntl(w->at, F_DUPFD_CLOEXEC, 0) : w->at;
		if (place->dir < 0)
			r = fail_ourselves(w, -errno);
	}
	if (r != DONE) {
		place->error = -r;
		append_names(w->path, w->rest ?: "");
	}
	if (w->at >= 0 && !w->trouble)
		name_place(w);
	else
		g_string_free(w->path, TRUE);
	if (w->at != place->dir)
		move_to(w, -1);
	close_fd(&w->own_root);
	g_free(w->root_path);
	g_free(w->text);
	return w->trouble;
}

static struct walker walker_new(const struct caller *caller, struct resolved_path *place)
{
	*place = RESOLVED_PATH_INIT;
	return (struct walker){ caller,		.place = place, .root = -1,
				.own_root = -1, .at = -1,	.path = g_string_sized_new(120) };
}

int walk(const struct caller *caller, int dirfd, const char *path, unsigned flags, uint64_t resolve,
	 struct resolved_path *ret)
{
	struct walker w = walker_new(caller, ret);

	w.flags = flags;
	w.resolve = resolve;
	return finish(&w, run(&w, dirfd, path));
}

int walk_descriptor(const struct caller *caller, int fd, struct resolved_path *ret)
{
	struct walker w = walker_new(caller, ret);

	w.at = fd;
	return finish(&w, choose_root(&w, AT_FDCWD) ?: jump(&w, take_fd(&w.at)) ?: end_at_descriptor(&w));
}
