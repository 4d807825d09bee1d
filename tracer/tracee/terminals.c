#include "tracer/tracee/terminals.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "tracer/tracee/proc.h"

enum {
	TTY_FIELD = 5, /* in /proc/PID/stat, counted from the end of the name */
	PTMX_MINOR = 2,
};

struct terminals {
	dev_t inherited[4];
	GMutex lock;
	/*
	 * By number. Each is an O_PATH descriptor, whose file loses its link when the number is
	 * freed.
	 */
	GHashTable *made;
};

static dev_t controlling_terminal(pid_t tid)
{
	char text[1024];

	proc_read_text(tid, "stat", text, sizeof(text));

	const char *at = strrchr(text, ')');

	for (int i = 0; at && i < TTY_FIELD; i++)
		at = strchr(at + 1, ' ');
	return at ? (dev_t)strtoul(at, NULL, 10) : 0;
}

static void close_entry(void *fd)
{
	close(GPOINTER_TO_INT(fd));
}

void terminals_find_own(dev_t ret[4])
{
	struct stat st;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		ret[fd] = fstat(fd, &st) == 0 ? st.st_rdev : 0;
	ret[3] = controlling_terminal(getpid());
}

struct terminals *terminals_new(const dev_t inherited[4])
{
	struct terminals *terminals = g_new0(struct terminals, 1);

	memcpy(terminals->inherited, inherited, sizeof(terminals->inherited));
	terminals->made = g_hash_table_new_full(NULL, NULL, NULL, close_entry);
	return terminals;
}

void terminals_free(struct terminals *terminals)
{
	g_hash_table_unref(terminals->made);
	g_free(terminals);
}

bool terminals_is_multiplexer(const struct stat *st)
{
	return S_ISCHR(st->st_mode) && st->st_rdev == makedev(TTYAUX_MAJOR, PTMX_MINOR);
}

bool terminals_is_controlling(const struct stat *st)
{
	return S_ISCHR(st->st_mode) && st->st_rdev == makedev(TTYAUX_MAJOR, 0);
}

void terminals_add(struct terminals *terminals, int master)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&terminals->lock);
	int peer = ioctl(master, TIOCGPTPEER, O_PATH | O_CLOEXEC);
	struct stat st;

	if (fstat(peer, &st) == 0)
		g_hash_table_insert(terminals->made, GSIZE_TO_POINTER(st.st_rdev),
				    GINT_TO_POINTER(peer));
}

bool terminals_is_someone_elses(struct terminals *terminals, const struct stat *st)
{
	if (!S_ISCHR(st->st_mode) ||
	    (major(st->st_rdev) != UNIX98_PTY_SLAVE_MAJOR && major(st->st_rdev) != TTY_MAJOR) ||
	    (major(st->st_rdev) == TTY_MAJOR && minor(st->st_rdev) >= 64)) /* serial lines */
		return false;
	FOR_EACH(device, terminals->inherited)
		if (*device == st->st_rdev)
			return false;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&terminals->lock);
	void *peer = g_hash_table_lookup(terminals->made, GSIZE_TO_POINTER(st->st_rdev));
	struct stat made;

	return !peer || fstat(GPOINTER_TO_INT(peer), &made) < 0 || !made.st_nlink ||
	       made.st_dev != st->st_dev;
}

int terminals_open_controlling(pid_t tid, int flags)
{
	dev_t device = controlling_terminal(tid);
	g_autofree char *path =
		major(device) == UNIX98_PTY_SLAVE_MAJOR
			? g_strdup_printf("/dev/pts/%u", minor(device))
			: g_strdup_printf("/dev/char/%u:%u", major(device), minor(device));

	return device ? or_errno(open(path, (flags & ~O_CREAT) | O_NOCTTY | O_CLOEXEC)) : -ENXIO;
}
