#include "tracer/tracee/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "agenttrace/common/path.h"

enum {
	END_ROUNDS = 1000,
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int root;
static uid_t uid;

static void look_around(void)
{
	uid = geteuid();
	root = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int proc_root(void)
{
	pthread_once(&once, look_around);
	return root;
}

uid_t own_uid(void)
{
	pthread_once(&once, look_around);
	return uid;
}

int proc_check(struct error *err)
{
	g_autofree char *self = path_read_link(AT_FDCWD, "/proc/self");

	if (self && strtol(self, NULL, 10) == getpid())
		return 0;
	error_set(err, -ENOENT, "/proc is not mounted, or shows another pid namespace");
	return error_hint(err, -ENOENT, "mount it afresh, as unshare --mount-proc does");
}

struct entry_path {
	char text[64];
};

static struct entry_path entry_path(pid_t pid, const char *name)
{
	struct entry_path path;

	snprintf(path.text, sizeof(path.text), "%d/%s", pid, name);
	return path;
}

int proc_open(pid_t pid, const char *name, int flags)
{
	return or_errno(openat(proc_root(), entry_path(pid, name).text, flags | O_CLOEXEC));
}

int proc_stat(pid_t pid, const char *name, struct stat *ret)
{
	return or_errno(fstatat(proc_root(), entry_path(pid, name).text, ret, 0));
}

ssize_t proc_read(pid_t pid, const char *name, void *buffer, size_t size)
{
	AUTO_CLOSE int fd = proc_open(pid, name, O_RDONLY);

	return fd < 0 ? fd : or_errno(read(fd, buffer, size));
}

int proc_read_text(pid_t pid, const char *name, char *text, size_t size)
{
	ssize_t length = proc_read(pid, name, text, size - 1);

	text[MAX(length, 0)] = '\0';
	return (int)length;
}

bool proc_shares_namespace(pid_t pid, const char *link)
{
	struct stat ours, theirs;

	return proc_stat(getpid(), link, &ours) == 0 && proc_stat(pid, link, &theirs) == 0 &&
	       is_same_inode(&ours, &theirs);
}

/* The only text that the process chooses, its name, comes with newlines escaped. */
static uint64_t field(const char *status, const char *label, int base)
{
	const char *at = strstr(status, label);

	return at ? strtoull(at + strlen(label), NULL, base) : 0;
}

int proc_status(pid_t pid, struct proc_status *ret)
{
	char text[16384];
	int r = proc_read_text(pid, "status", text, sizeof(text));

	if (r < 0)
		return r;

	const char *state = strstr(text, "\nState:\t");

	if (!state)
		return -ESRCH;
	*ret = (struct proc_status){
		.state = state[strlen("\nState:\t")],
		.tgid = (pid_t)field(text, "\nTgid:", 10),
		.parent = (pid_t)field(text, "\nPPid:", 10),
		.group = (pid_t)field(text, "\nNSpgid:", 10),
		.threads = (int)field(text, "\nThreads:", 10),
		.filters = (int)field(text, "\nSeccomp_filters:", 10),
		.umask = (mode_t)field(text, "\nUmask:", 8),
		.pending = field(text, "\nSigPnd:", 16),
		.shared_pending = field(text, "\nShdPnd:", 16),
		.blocked = field(text, "\nSigBlk:", 16),
	};
	return 0;
}

enum call_state proc_call_state(pid_t tid, const uint64_t args[2])
{
	g_autofree char *wanted =
		g_strdup_printf(" 0x%" PRIx64 " 0x%" PRIx64 " ", args[0], args[1]);
	char text[256];

	proc_read_text(tid, "syscall", text, sizeof(text));
	if (g_str_has_prefix(text, "running"))
		return CALL_MAY_GO_ON;
	return g_str_has_prefix(strchrnul(text, ' '), wanted) ? CALL_GOES_ON : CALL_IS_OVER;
}

/* A descriptor's link has the mode of its open. Its file may lie on a mount that hangs. */
static bool writes_to(int descriptors, const char *number, const struct stat *st)
{
	struct stat link;
	struct statx file;

	return fstatat(descriptors, number, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (link.st_mode & S_IWUSR) &&
	       statx(descriptors, number, AT_STATX_DONT_SYNC, STATX_INO, &file) == 0 &&
	       file.stx_ino == st->st_ino &&
	       makedev(file.stx_dev_major, file.stx_dev_minor) == st->st_dev;
}

bool proc_is_writing(pid_t pid, const struct stat *st)
{
	int fd = proc_open(pid, "fd", O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	bool found = false;

	if (!dir)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(dir));)
		found = writes_to(fd, entry->d_name, st);
	closedir(dir);
	return found;
}

bool proc_is_descendant(pid_t pid)
{
	return proc_descends_from(pid, getpid());
}

bool proc_descends_from(pid_t pid, pid_t ancestor)
{
	struct proc_status status;

	/* An ancestor that ends as we climb has left its children to us: start again, once. */
	for (int attempt = 0; attempt < 2; attempt++) {
		pid_t at = pid;

		while (at > 0 && proc_status(at, &status) == 0) {
			if (status.parent == ancestor)
				return true;
			at = status.parent;
		}
		if (at <= 0 || at == pid)
			break;
	}
	return false;
}

/*
 * How many seccomp filters we were started under. A traced process has more. A child from before
 * the session, as after `sleep 9 & exec agenttrace`, has not.
 */
static int outer_filters;

void proc_note_outer_filters(void)
{
	struct proc_status own = { 0 };

	proc_status(getpid(), &own);
	outer_filters = own.filters;
}

GArray *proc_list(void)
{
	g_autoptr(GDir) dir = g_dir_open("/proc", 0, NULL);
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		pid_t pid = (pid_t)strtol(name, NULL, 10);

		if (pid > 0)
			g_array_append_val(pids, pid);
	}
	return pids;
}

int proc_signal_descendants(pid_t group, pid_t spared, int signal)
{
	g_autoptr(GArray) pids = proc_list();
	struct proc_status status;
	int count = 0;

	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);

		if (proc_status(pid, &status) < 0 || status.filters <= outer_filters)
			continue;
		if ((status.state == 'Z' && status.threads == 1) ||
		    (group && status.group != group))
			continue;
		count += pid != spared && proc_is_descendant(pid) && kill(pid, signal) == 0;
	}
	return count;
}

void proc_end_descendants(pid_t spared)
{
	for (int round = 0; round < END_ROUNDS && proc_signal_descendants(0, spared, SIGKILL);
	     round++)
		g_usleep(1000);
}
