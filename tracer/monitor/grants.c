#include "tracer/monitor/grants.h"

#include <glib-unix.h>
#include <sys/socket.h>

#include "agenttrace/schema/control.h"
#include "tracer/tracee/proc.h"

/*
 * A built-in rule keeps the command from these sockets. Should that fail, the broker would connect
 * for it, and the peer's pid would be our own. So neither we nor a descendant count as the user.
 */
int grants_accept_user(int listener)
{
	AUTO_CLOSE int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != geteuid() ||
	    peer.pid == getpid() || proc_is_descendant(peer.pid))
		return -1;
	return take_fd(&fd);
}

static gboolean on_rule(int fd, GIOCondition condition, void *data)
{
	const struct grants *grants = data;
	struct granted_rule given;

	if (recv(fd, &given, sizeof(given), 0) != sizeof(given)) {
		if (grants->on_granted)
			grants->on_granted(grants->data);
		close(fd);
		return G_SOURCE_REMOVE;
	}

	struct rule rule = granted_rule_unpack(&given);

	policy_grant(grants->policy, &rule, *given.glob ? given.glob : NULL);
	return G_SOURCE_CONTINUE;
}

static gboolean on_user(int listener, GIOCondition condition, void *grants)
{
	int fd = grants_accept_user(listener);

	if (fd >= 0)
		g_unix_fd_add(fd, G_IO_IN | G_IO_HUP, on_rule, grants);
	return G_SOURCE_CONTINUE;
}

/* Some file systems hold no sockets. The session can do without, and `allow` then says so. */
void grants_listen(const struct grants *grants, const char *record)
{
	int listener = control_listen(record, CONTROL_RULES);

	if (listener >= 0)
		g_unix_fd_add(listener, G_IO_IN, on_user, g_memdup2(grants, sizeof(*grants)));
}
