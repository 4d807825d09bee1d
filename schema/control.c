#include "agenttrace/schema/control.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agenttrace/common/path.h"

static const char *const suffixes[] = {
	[CONTROL_QUESTIONS] = "-control", [CONTROL_RULES] = "-rules", [CONTROL_STOP] = "-stop"
};

bool granted_rule_pack(const struct rule *rule, const char *glob, struct granted_rule *ret)
{
	*ret = (struct granted_rule){ *rule };
	return g_strlcpy(ret->pattern, rule->pattern, CONTROL_TEXT) < CONTROL_TEXT &&
	       g_strlcpy(ret->glob, glob ?: "", CONTROL_TEXT) < CONTROL_TEXT;
}

struct rule granted_rule_unpack(struct granted_rule *given)
{
	struct rule rule = given->rule;

	given->pattern[CONTROL_TEXT - 1] = given->glob[CONTROL_TEXT - 1] = '\0';
	rule.pattern = given->pattern;
	rule.only_in = rule.source = NULL;
	rule.pack = rule.pack ? "" : NULL;
	rule.guards = rule.guards ? "" : NULL;
	rule.reason = rule.deny ? "it came with a rule that was added during the session" : NULL;
	return rule;
}

/*
 * A socket's address holds 108 bytes, and the records' directory can have a longer path. So the
 * address goes through /proc/self/fd and a descriptor of that directory.
 */
static int open_socket(const char *record, enum control_socket which, bool listening)
{
	g_autofree char *directory = g_path_get_dirname(record);
	AUTO_CLOSE int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { AF_UNIX };
	const struct sockaddr *any = (const struct sockaddr *)&address;

	g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s%s", dir,
		   path_name(record), suffixes[which]);
	if (listening ? bind(fd, any, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0
		      : connect(fd, any, sizeof(address)) < 0)
		return -errno;
	return take_fd(&fd);
}

int control_listen(const char *record, enum control_socket which)
{
	return open_socket(record, which, true);
}

int control_connect(const char *record, enum control_socket which)
{
	return open_socket(record, which, false);
}

/* The monitor makes this socket after the others. */
bool control_is_ready(const char *record)
{
	g_autofree char *last = g_strconcat(record, suffixes[CONTROL_STOP], NULL);

	return access(last, F_OK) == 0;
}

void control_remove(const char *record)
{
	FOR_EACH(suffix, suffixes) {
		g_autofree char *path = g_strconcat(record, *suffix, NULL);

		unlink(path);
	}
}

/* An abstract socket belongs to the same network as the port, and every user's sessions can find
 * it. */
static int open_mark(int port, bool is_ours)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { AF_UNIX };
	const struct sockaddr *any = (const struct sockaddr *)&address;
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 +
			 (socklen_t)g_snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
					       "agenttrace-page-%d", port);

	return or_errno(is_ours ? bind(fd, any, size) : connect(fd, any, size)) ?: take_fd(&fd);
}

int control_mark_page(int port)
{
	return open_mark(port, true);
}

bool control_is_page(int port)
{
	AUTO_CLOSE int fd = open_mark(port, false);

	return fd != -ECONNREFUSED;
}
