/* Whose host key a key is, among the servers that the session was allowed to reach. Thread-safe. */
#pragma once

#include "tracer/relay/ssh_wire.h"

/* Takes the text of the user's known_hosts files, as they were at the start. It may be NULL. */
void known_hosts_use(GBytes *text);
void known_hosts_note_peer(const char *host, int port);
/* "HOST:PORT", to g_free(); or NULL. */
char *known_hosts_find(struct slice key);
