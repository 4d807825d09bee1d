/*
 * agenttrace-web: speaks HTTP for `agenttrace watch --web`, with libmicrohttpd. Anyone on this
 * machine can send it bytes, so it can open no file and no connection. It lets in only the browser
 * that has traded the one-time code for the token.
 */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/helpers.h"
#include "agenttrace/common/json.h"
#include "agenttrace/schema/control.h"
#include "forensics/web/protocol.h"

enum {
	IDLE_SECONDS = 10,
	MOST_CONNECTIONS = 512,
};

static const struct allowed_call calls[] = {
	ALLOW(accept4),	  ALLOW(recvfrom),   ALLOW(sendto),	 ALLOW(sendmsg),
	ALLOW(writev),	  ALLOW(shutdown),   ALLOW(setsockopt),	 ALLOW(fcntl),
	ALLOW(epoll_ctl), ALLOW(epoll_wait), ALLOW(epoll_pwait),
};

static const char *const routes[WEB_ROUTE_COUNT] = { "GET /",	     "GET /state",   "GET /report",
						     "POST /answer", "POST /accept", "POST /stop" };

static struct {
	FILE *in, *out; /* to `agenttrace watch` */
	struct web_ready ready;
	bool code_is_used;
	char token[WEB_SECRET_DIGITS + 1];
} server;

static void make_secret(char *ret)
{
	uint8_t bytes[WEB_SECRET_DIGITS / 2];

	randombytes_buf(bytes, sizeof(bytes));
	sodium_bin2hex(ret, WEB_SECRET_DIGITS + 1, bytes, sizeof(bytes));
}

static bool is_secret(const char *given, const char *secret)
{
	return given && strlen(given) == WEB_SECRET_DIGITS &&
	       sodium_memcmp(given, secret, WEB_SECRET_DIGITS) == 0;
}

/* Takes over @body. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
			       char *body, size_t size)
{
	static const char *const headers[][2] = {
		{ "Cache-Control", "no-store" },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Content-Security-Policy", "frame-ancestors 'none'" },
		{ "Cross-Origin-Opener-Policy", "same-origin" },
		{ "Cross-Origin-Resource-Policy", "same-origin" }
	};
	struct MHD_Response *response =
		MHD_create_response_from_buffer_with_free_callback(size, body, g_free);

	FOR_EACH(header, headers)
		MHD_add_response_header(response, (*header)[0], (*header)[1]);
	MHD_add_response_header(response, "Content-Type", type);

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
	return respond(connection, status, "text/plain", g_strdup(why), strlen(why));
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* A web site can point a name of its own at this machine, and can send requests to any address. */
static bool is_from_our_page(struct MHD_Connection *connection)
{
	const char *host = header_of(connection, "Host"), *origin = header_of(connection, "Origin");
	g_autofree char *by_address = g_strdup_printf("127.0.0.1:%d", server.ready.port);
	g_autofree char *by_name = g_strdup_printf("localhost:%d", server.ready.port);
	g_autofree char *own_origin = g_strconcat("http://", host, NULL);

	return (streq(host, by_address) || streq(host, by_name)) &&
	       (!origin || streq(origin, own_origin));
}

static bool has_token(struct MHD_Connection *connection)
{
	const char *given = header_of(connection, "Authorization");

	return given && g_str_has_prefix(given, "Bearer ") &&
	       is_secret(given + strlen("Bearer "), server.token);
}

static enum MHD_Result trade_code(struct MHD_Connection *connection, const json_t *body)
{
	if (server.code_is_used ||
	    !is_secret(json_string_value(json_object_get(body, "code")), server.ready.code))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "That code is wrong, or has been used.");

	char *text = g_strdup_printf("{\"token\": \"%s\"}", server.token);

	server.code_is_used = true;
	return respond(connection, MHD_HTTP_OK, "application/json", text, strlen(text));
}

static enum MHD_Result pass_on(struct MHD_Connection *connection, enum web_route route,
			       const json_t *body)
{
	struct web_request request = { route,
				       (uint32_t)json_integer_value(json_object_get(body, "id")),
				       *(json_string_value(json_object_get(body, "key")) ?: "") };
	struct web_reply reply;

	g_strlcpy(request.rule, json_string_value(json_object_get(body, "rule")) ?: "",
		  sizeof(request.rule));
	fwrite(&request, sizeof(request), 1, server.out);
	if (fflush(server.out) != 0 || fread(&reply, sizeof(reply), 1, server.in) != 1)
		_exit(0);

	char *text = g_malloc(reply.size + 1);

	if (fread(text, 1, reply.size, server.in) != reply.size)
		_exit(0);
	return respond(connection, reply.failed ? MHD_HTTP_CONFLICT : MHD_HTTP_OK,
		       reply.failed	   ? "text/plain; charset=utf-8"
		       : route == WEB_PAGE ? "text/html"
					   : "application/json",
		       text, reply.size);
}

static enum MHD_Result route(struct MHD_Connection *connection, const char *line,
			     const GString *upload)
{
	g_autoptr(json_t) body = json_loadb(upload->str, upload->len, 0, NULL);

	if (!is_from_our_page(connection))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "Use the address that agenttrace watch printed.");
	if (streq(line, "POST /token"))
		return trade_code(connection, body);
	if (!streq(line, routes[WEB_PAGE]) && !has_token(connection))
		return refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"The address that agenttrace watch printed works in one browser, once. Start it again for a new one.");
	for (enum web_route each = 0; each < WEB_ROUTE_COUNT; each++)
		if (streq(line, routes[each]))
			return pass_on(connection, each, body);
	return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.");
}

/* The library calls it with the headers, with each piece of the body, and at the end. */
static enum MHD_Result on_request(void *unused, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *piece,
				  size_t *size, void **upload)
{
	if (!*upload) {
		*upload = g_string_new(NULL);
		return MHD_YES;
	}
	if (*size) {
		g_string_append_len(*upload, piece, (gssize)*size);
		*size = 0;
		return ((GString *)*upload)->len <= WEB_LONGEST_BODY ? MHD_YES : MHD_NO;
	}

	g_autofree char *line = g_strjoin(" ", method, path, NULL);

	return route(connection, line, *upload);
}

static void on_completed(void *unused, struct MHD_Connection *connection, void **upload,
			 enum MHD_RequestTerminationCode how)
{
	if (*upload)
		g_string_free(g_steal_pointer(upload), TRUE);
}

/* The port is marked before anything can connect to it, and stays so while we live. */
static int listen_on_loopback(void)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);

	if (bind(fd, (struct sockaddr *)&address, size) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		return -errno;
	server.ready.port = ntohs(address.sin_port);

	int r = MIN(control_mark_page(server.ready.port), 0) ?: or_errno(listen(fd, SOMAXCONN));

	return r ?: take_fd(&fd);
}

static struct MHD_Daemon *start(void)
{
	int listener = sodium_init() < 0 ? -EIO : listen_on_loopback();
	struct error err;

	server.ready.error = -MIN(listener, 0);
	if (listener < 0)
		return NULL;
	make_secret(server.ready.code);
	make_secret(server.token);
	json_object_seed(0);

	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_USE_SUPPRESS_DATE_NO_CLOCK, 0, NULL, NULL, on_request, NULL,
		MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT,
		MOST_CONNECTIONS, MHD_OPTION_END);

	server.ready.error = daemon ? -confine_calls(calls, G_N_ELEMENTS(calls), &err) : EIO;
	return server.ready.error ? NULL : daemon;
}

int main(int argc, char **argv)
{
	int channel = helper_read_arguments(argc, argv);

	confine_detach("agenttrace-web");
	signal(SIGPIPE, SIG_IGN);
	server.in = fdopen(channel, "r");
	server.out = fdopen(dup(channel), "w");
	if (!server.in || !server.out)
		_exit(EXIT_TROUBLE);

	struct MHD_Daemon *daemon = start();

	fwrite(&server.ready, sizeof(server.ready), 1, server.out);
	if (fflush(server.out) != 0 || !daemon)
		_exit(EXIT_TROUBLE);

	struct pollfd fds[] = { { channel, POLLIN },
				{ MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
				  POLLIN } };

	for (MHD_UNSIGNED_LONG_LONG milliseconds; !fds[0].revents; MHD_run(daemon))
		poll(fds, G_N_ELEMENTS(fds),
		     MHD_get_timeout(daemon, &milliseconds) ? (int)milliseconds : -1);
	_exit(0);
}
