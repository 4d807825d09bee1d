/*
 * Claude Code starts the MCP servers that ~/.claude.json names, and must be able to write that
 * file. We see no write, so we compare its servers before the session's first change and after its
 * end.
 */
#pragma once

#include "agenttrace/schema/event.h"

struct mcp_watch {
	char *path;
	char *real;	     /* past links, or NULL */
	GHashTable *before;  /* NULL until the session changes the file */
	int64_t last_change; /* that event's seq */
};

struct mcp_watch mcp_watch_new(const char *home);

/* Whether @event may change the file. Call it before the event takes effect. */
bool mcp_watch_look(struct mcp_watch *watch, const struct event *event);
/* The names of the servers that are new or altered since the last call, to g_free(); or NULL. */
char *mcp_watch_news(struct mcp_watch *watch);
