#include "agenttrace/schema/control.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agenttrace/common/path.h"

#define SUFFIX "-control"

/*
 * A socket's address holds 108 bytes, and the records' directory can have a longer path. So the
 * address goes through /proc/self/fd and a descriptor of that directory.
 */
static int open_socket(const char *record, bool listening)
{
	g_autofree char *directory = g_path_get_dirname(record);
	AUTO_CLOSE int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { AF_UNIX };
	const struct sockaddr *any = (const struct sockaddr *)&address;

	g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s" SUFFIX, dir,
		   path_name(record));
	if (listening ? bind(fd, any, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0
		      : connect(fd, any, sizeof(address)) < 0)
		return -errno;
	return take_fd(&fd);
}

int control_listen(const char *record)
{
	return open_socket(record, true);
}

int control_connect(const char *record)
{
	return open_socket(record, false);
}

void control_remove(const char *record)
{
	g_autofree char *path = g_strconcat(record, SUFFIX, NULL);

	unlink(path);
}
