/*
 * agenttrace-relay: passes the command's DNS queries on, if the monitor allows them, and tells it
 * the addresses in the replies. It parses what the command and the servers send, so it has the
 * network and nothing else: no files, no variables, and no way to the command.
 */
#include <glib-unix.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/helpers.h"
#include "tracer/relay/exchange.h"
#include "tracer/transport/wire.h"

/* clang-format off */
static const struct allowed_call calls[] = {
	ALLOW_IF(socket, 0, AF_INET), ALLOW_IF(socket, 0, AF_INET6), ALLOW(connect), ALLOW(accept4),
	ALLOW(sendmsg), ALLOW(recvmsg), ALLOW(recvfrom), ALLOW(shutdown), ALLOW(setsockopt),
	ALLOW(getsockname), ALLOW(eventfd2),
	/* A datagram socket of a pair could be connected anew, to any socket of the user's. */
	ALLOW_IF(socketpair, 1, SOCK_STREAM | SOCK_CLOEXEC),
};
/* clang-format on */

static int monitor;
static guint sources[MOST_DNS_LISTENERS];

static gboolean on_query(int fd, GIOCondition condition, void *listener)
{
	exchange_accept(listener, monitor);
	return G_SOURCE_CONTINUE;
}

static gboolean on_monitor(int fd, GIOCondition condition, void *unused)
{
	AUTO_READER struct wire_reader reader = wire_reader_new(fd);
	const struct dns_listener_message *message = wire_expect(&reader, MESSAGE_DNS_LISTENER);

	if (!message)
		_exit(0);

	struct listener *listener = g_atomic_rc_box_new0(struct listener);

	*listener = (struct listener){ message->socket,
				       message->type,
				       { .raw.storage = message->server,
					 .length = message->server_length },
				       endpoint_of_socket(message->socket) };
	endpoint_parse(&listener->server);
	g_clear_handle_id(&sources[message->slot], g_source_remove);
	sources[message->slot] =
		g_unix_fd_add_full(G_PRIORITY_DEFAULT, listener->socket, G_IO_IN, on_query,
				   listener, (GDestroyNotify)listener_unref);
	return G_SOURCE_CONTINUE;
}

int main(int argc, char **argv)
{
	struct error err;

	monitor = helper_read_arguments(argc, argv);
	confine_detach("agenttrace-dns");
	if (confine_drop_capabilities(&err) < 0 || confine_files(NULL, NULL, &err) < 0 ||
	    confine_calls(calls, G_N_ELEMENTS(calls), &err) < 0) {
		error_print(&err);
		return EXIT_TROUBLE;
	}
	g_unix_fd_add(monitor, G_IO_IN | G_IO_HUP, on_monitor, NULL);
	for (;;)
		g_main_context_iteration(NULL, TRUE);
}
