#include "learner/export/save_calls.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "agenttrace/common/bpf.h"
#include "agenttrace/common/files.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/settings.h"

enum {
	GOES_ON = 1, /* beside 0 and -errno, with which a call is answered */
};

union one_descriptor {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

static int install_filter(void)
{
	const int calls[] = { SCMP_SYS(rename), SCMP_SYS(renameat), SCMP_SYS(renameat2),
			      SCMP_SYS(chmod), SCMP_SYS(fchmodat) };
	g_autoptr(GArray) program = g_array_new(FALSE, FALSE, sizeof(struct sock_filter));
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int r = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);

	FOR_EACH(call, calls)
		r = r ?: seccomp_rule_add(filter, SCMP_ACT_NOTIFY, *call, 0);
	r = r ?: bpf_append(program, filter) ?: prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	seccomp_release(filter);
	if (r != 0)
		return -1;
	return (int)syscall(
		SYS_seccomp, SECCOMP_SET_MODE_FILTER,
		SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		&(struct sock_fprog){ (unsigned short)program->len, (void *)program->data });
}

void save_calls_trap(int socket)
{
	AUTO_CLOSE int listener = install_filter();
	union one_descriptor control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };

	memcpy(CMSG_DATA(&control.header), &listener, sizeof(int));
	if (listener >= 0)
		sendmsg(socket,
			&(struct msghdr){ .msg_control = &control,
					  .msg_controllen = sizeof(control) },
			0);
}

int save_calls_receive(int socket)
{
	union one_descriptor control = { 0 };
	int listener = -1;

	if (recvmsg(socket,
		    &(struct msghdr){ .msg_control = &control, .msg_controllen = sizeof(control) },
		    MSG_CMSG_CLOEXEC) == 0 &&
	    control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&listener, CMSG_DATA(&control.header), sizeof(int));
	return listener;
}

/* A path of the caller's. @folder is open through the sandbox's mounts, or negative. */
struct place {
	int folder;
	char *name;
};

static void place_clear(struct place *place)
{
	close_fd(&place->folder);
	g_free(place->name);
}

#define AUTO_PLACE __attribute__((cleanup(place_clear)))

static struct place find_place(int process, int dir, uint64_t address)
{
	AUTO_CLOSE int memory = openat(process, "mem", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int root = openat(process, "root", O_PATH | O_CLOEXEC);
	char text[PATH_MAX] = "";

	if (pread(memory, text, sizeof(text) - 1, (off_t)address) < 0)
		return (struct place){ -1 };

	g_autofree char *link = dir == AT_FDCWD ? g_strdup("cwd") : g_strdup_printf("fd/%d", dir);
	g_autofree char *base = *text == '/' ? g_strdup("") : path_read_link(process, link);
	g_autofree char *path = g_strconcat(base ?: "", "/", text, NULL);
	char *slash = strrchr(path, '/');
	struct place place = { -1, g_strdup(slash + 1) };
	struct open_how how = { O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	slash[1] = '\0';
	if (base)
		place.folder = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	return place;
}

/* Returns a negative number unless @place is a regular file. */
static int open_regular(const struct place *place, int flags, uint64_t resolve, struct stat *st)
{
	if (!place->name || fstatat(place->folder, place->name, st, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(st->st_mode))
		return -1;
	return open_without_symlinks(place->folder, place->name, flags | O_NONBLOCK | O_NOCTTY, 0,
				     resolve);
}

static bool is_read_only(int fd)
{
	struct statvfs fs;

	return fstatvfs(fd, &fs) == 0 && (fs.f_flag & ST_RDONLY);
}

static int on_rename(const struct saves *saves, int process, int from_dir, uint64_t from_address,
		     int to_dir, uint64_t to_address)
{
	struct stat st, draft_st;
	AUTO_PLACE struct place to = find_place(process, to_dir, to_address);
	AUTO_CLOSE int file = open_regular(&to, O_RDONLY, 0, &st);
	const struct saved *saved = file < 0 ? NULL : saves_find(saves, &st);

	/* A settings file is without its mount for a moment, after it was saved from outside. */
	if (!saved && !is_read_only(file))
		return GOES_ON;

	/* The draft must not be a mount itself: from out here, we could remove one. */
	AUTO_PLACE struct place from = find_place(process, from_dir, from_address);
	AUTO_CLOSE int draft = open_regular(&from, O_RDWR, RESOLVE_NO_XDEV, &draft_st);
	g_autoptr(GBytes) before = file_read(file, LARGEST_REVIEWED_FILE);
	g_autoptr(GBytes) after = file_read(draft, LARGEST_REVIEWED_FILE);

	if (draft < 0 || !before || !after)
		return saved ? -EACCES : GOES_ON;

	/* A program may put back what any protected file already holds. */
	int r = g_bytes_equal(before, after) ? 0
		: saved			     ? saves_write(saves, saved, after, draft_st.st_mode)
					     : GOES_ON;

	if (r == 0)
		unlinkat(from.folder, from.name, 0);
	return r;
}

/* `git init` turns one bit of its configuration on and off, to see if modes can be trusted. */
static int on_chmod(const struct saves *saves, int process, int dir, uint64_t address, mode_t mode)
{
	struct stat st;
	AUTO_PLACE struct place place = find_place(process, dir, address);
	AUTO_CLOSE int file = open_regular(&place, O_RDONLY, 0, &st);
	const struct saved *saved = file < 0 ? NULL : saves_find(saves, &st);

	if (!saved || ((mode ^ st.st_mode) & ALLPERMS & ~(mode_t)S_IXUSR))
		return GOES_ON;
	return saves_chmod(saved, mode & ALLPERMS);
}

static int carry_out(const struct saves *saves, int process, const struct seccomp_data *call)
{
	const __u64 *args = call->args;

	if (call->nr == SCMP_SYS(chmod))
		return on_chmod(saves, process, AT_FDCWD, args[0], (mode_t)args[1]);
	if (call->nr == SCMP_SYS(fchmodat))
		return on_chmod(saves, process, (int)args[0], args[1], (mode_t)args[2]);
	if (call->nr == SCMP_SYS(rename))
		return on_rename(saves, process, AT_FDCWD, args[0], AT_FDCWD, args[1]);
	if (call->nr == SCMP_SYS(renameat2) && (unsigned)args[4])
		return GOES_ON;
	return on_rename(saves, process, (int)args[0], args[1], (int)args[2], args[3]);
}

void save_calls_answer(const struct saves *saves, int listener)
{
	struct seccomp_notif call = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
		return;

	g_autofree char *path = g_strdup_printf("/proc/%u", call.pid);
	AUTO_CLOSE int process = open(path, O_PATH | O_CLOEXEC);

	/* Only while the call waits is the number sure to be the caller's. */
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) < 0)
		return;

	int r = carry_out(saves, process, &call.data);
	struct seccomp_notif_resp answer = { call.id, .error = MIN(r, 0),
					     .flags = r == GOES_ON
							      ? SECCOMP_USER_NOTIF_FLAG_CONTINUE
							      : 0 };

	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
