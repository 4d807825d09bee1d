/* Whether a local address leads to a server that the session started itself. Thread-safe. */
#pragma once

#include "tracer/net/sockaddr.h"
#include "tracer/tracee/resolved_path.h"

enum server_owner {
	SERVER_NONE,
	SERVER_OURS,
	SERVER_OUTSIDE, /* or the kernel would not say */
};

struct servers;

/* With @by_inode, a UNIX socket's file must exist by the time it is added. */
struct servers *servers_new(bool by_inode);
void servers_free(struct servers *servers);

void servers_add(struct servers *servers, int socket);
/* The session binds a datagram socket to @to, or connects one to its own server there. */
void servers_note_contact(struct servers *servers, const struct endpoint *to);
/* Whether that UDP port was such a one, or is of those that the kernel gives out unasked. */
bool servers_may_have_had(struct servers *servers, int port);
/* Asks the kernel which socket would get a connection or a datagram. */
enum server_owner servers_find(struct servers *servers, int type, const struct ip *ip, int port);
/* The same for a socket at @to that is connected to the datagram @socket, and hears no other. */
enum server_owner servers_find_client(struct servers *servers, int socket,
				      const struct endpoint *to);

/* @place is where a path endpoint leads. */
void servers_add_unix(struct servers *servers, int socket, int type, const struct endpoint *name,
		      const struct resolved_path *place);
bool servers_has_unix(struct servers *servers, int type, const struct endpoint *name,
		      const struct resolved_path *place);

/* Whether nobody is bound to the socket file at @path any more. No server notices the question. */
bool servers_is_stale(const char *path);

/* Whether the kernel answers the questions that all this depends on. */
bool servers_can_be_told_apart(void);

/* Whether @socket was made in our network namespace. */
bool servers_share_network(const struct servers *servers, int socket);
bool servers_is_this_machine(struct servers *servers, const struct ip *ip);

/* The number that the kernel gives a socket, and never another; 0 on failure. */
uint64_t socket_cookie(int socket);
