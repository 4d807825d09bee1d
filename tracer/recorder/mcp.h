/*
 * Claude Code starts the MCP servers that ~/.claude.json names, and must be able to write that
 * file. We see no write, so we compare its servers before the session's first change and after its
 * end.
 */
#pragma once

#include "agenttrace/common/util.h"

/* Each server's whole definition -> its name. @fd is -1 if the file is absent or unreadable. */
GHashTable *mcp_read_servers(int fd, bool exists);
/* The names of the servers that are new or altered, to g_free(); or NULL. */
char *mcp_list_news(GHashTable *before, GHashTable *after);
