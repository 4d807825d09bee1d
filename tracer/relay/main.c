/*
 * agenttrace-relay: carries the command's DNS queries, its connections to other hosts and its
 * requests to the ssh-agent, as far as the monitor allows them. It parses what the command and the
 * servers send, so it has the network, the credentials and nothing else: no files, no variables,
 * and no way to the command.
 */
#include <fcntl.h>
#include <glib-unix.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/helpers.h"
#include "tracer/relay/ask.h"
#include "tracer/relay/connection.h"
#include "tracer/relay/exchange.h"
#include "tracer/relay/known_hosts.h"
#include "tracer/relay/tls.h"

enum {
	LARGEST_KNOWN_HOSTS = 64 << 20,
	LOOK_MILLISECONDS = 100,
	LONGEST_LINGERING = 3000, /* such looks */
};

/* clang-format off */
static const struct allowed_call calls[] = {
	ALLOW_IF(socket, 0, AF_INET), ALLOW_IF(socket, 0, AF_INET6), ALLOW(connect), ALLOW(accept4),
	ALLOW(sendmsg), ALLOW(recvmsg), ALLOW(recvfrom), ALLOW(shutdown), ALLOW(setsockopt),
	ALLOW(getsockname), ALLOW(eventfd2), ALLOW(sendto), ALLOW(getsockopt), ALLOW(getpeername),
	ALLOW_IF(fcntl, 1, F_SETFL), ALLOW(sched_getattr), ALLOW(sched_setattr),
	/* A datagram socket of a pair could be connected anew, to any socket of the user's. */
	ALLOW_IF(socketpair, 1, SOCK_STREAM | SOCK_CLOEXEC),
};
/* clang-format on */

static bool is_ending;
static guint sources[MOST_DNS_LISTENERS];

static gboolean on_query(int fd, GIOCondition condition, void *listener)
{
	exchange_accept(listener);
	return G_SOURCE_CONTINUE;
}

static void add_listener(const struct dns_listener_message *message)
{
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
}

static void set_up(struct relay_message *message)
{
	g_autoptr(GBytes) hosts = message->known_hosts < 0
					  ? NULL
					  : file_read(message->known_hosts, LARGEST_KNOWN_HOSTS);

	connections_start(wire_read_credentials(message->credentials));
	tls_use_roots(take_fd(&message->roots));
	known_hosts_use(hosts);
	wire_close_fds(MESSAGE_RELAY, message);
}

static void give_authority(struct conversation_message *conversation)
{
	g_autofree char *certificate = tls_authority();

	send(conversation->socket, certificate, strlen(certificate), MSG_NOSIGNAL);
	close_fd(&conversation->socket);
}

/* Without us, the kernel would have gone on sending what the command wrote before it ended. */
static G_NORETURN void leave(void)
{
	for (int looks = 0; is_ending && connections_are_open() && looks < LONGEST_LINGERING;
	     looks++)
		g_usleep(LOOK_MILLISECONDS * 1000);
	_exit(0);
}

static gboolean on_monitor(int fd, GIOCondition condition, void *unused)
{
	AUTO_READER struct wire_reader reader = wire_reader_new(fd);
	enum message_type type;
	void *message = wire_read(&reader, &type);

	if (!message)
		leave();
	if (type == MESSAGE_RELAY)
		set_up(message);
	else if (type == MESSAGE_DNS_LISTENER)
		add_listener(message);
	else if (type == MESSAGE_FLOW)
		connections_add(message);
	else if (type == MESSAGE_AUTHORITY)
		give_authority(message);
	is_ending |= type == MESSAGE_ENDING;
	if (is_ending)
		connections_end();
	return G_SOURCE_CONTINUE;
}

int main(int argc, char **argv)
{
	int monitor = helper_read_arguments(argc, argv);
	struct error err;

	ask_use_channel(monitor);
	confine_detach("agenttrace-net");
	if (confine_drop_capabilities(&err) < 0 || confine_files(NULL, NULL, &err) < 0 ||
	    confine_calls(calls, G_N_ELEMENTS(calls), &err) < 0) {
		error_print(&err);
		return EXIT_TROUBLE;
	}
	g_unix_fd_add(monitor, G_IO_IN | G_IO_HUP, on_monitor, NULL);
	for (;;)
		g_main_context_iteration(NULL, TRUE);
}
