/* What agenttrace-web and `agenttrace watch --web` say to each other. */
#pragma once

#include <stdint.h>

enum {
	WEB_SECRET_DIGITS = 32,
	WEB_LONGEST_BODY = 16384,
};

/* The first that the helper sends. */
struct web_ready {
	int error; /* an errno, if it cannot serve */
	int port;
	char code[WEB_SECRET_DIGITS + 1];
};

/* All but the first come only from a browser that has the token. */
enum web_route {
	WEB_PAGE,
	WEB_STATE,
	WEB_REPORT,
	WEB_ANSWER,
	WEB_ACCEPT,
	WEB_STOP,
	WEB_ROUTE_COUNT,
};

/* The helper has parsed the browser's JSON. */
struct web_request {
	enum web_route route;
	uint32_t question;
	char key;
	char rule[WEB_LONGEST_BODY];
};

/* The body follows: the page, JSON, or after a failure plain text. */
struct web_reply {
	uint64_t failed;
	uint64_t size;
};
