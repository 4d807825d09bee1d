/* Tokens that stay outside the session: finding them, and making the placeholders that it gets. */
#pragma once

#include "agenttrace/policy/policy.h"

enum {
	/* A shorter token or placeholder could occur in other text by chance. */
	SHORTEST_RECOGNISED = 10,
};

/* One token, for one host. It owns its strings, unless it has come in a message. */
struct credential {
	char *source;  /* as the rule names it */
	char *path;    /* of that file; NULL for a variable */
	char *written; /* the token as it stands there */
	char *real;    /* and as a server is to get it */
	char *placeholder;
	char *host;
	int port;
	bool is_for_proxy;
};

/* credentials.c */

/*
 * The struct credentials for @policy's rules and for the proxies' passwords. It gives the variables
 * that hold them their placeholders in *@environment. Returns NULL on failure.
 */
GPtrArray *credentials_gather(const struct policy *policy, char ***environment, struct error *err);
/* Fails if @rule names a file in which its host's token cannot be told. */
int credential_check(const struct dirs *dirs, const struct rule *rule, struct error *err);
/* Whether the command gets the variable @name with a placeholder in it. */
bool credentials_stand_in_for(const struct policy *policy, const char *name);

/* placeholders.c */

/* Text of @real's shape, which is the same in each session and tells nothing of it; or NULL. */
char *placeholder_for(const char *real, struct error *err);
/*
 * Puts placeholders into @masked, which is a copy of the file @path, where @content has the tokens.
 * Returns false if that file has lost a token, and so may hold a new one that is not masked.
 */
bool placeholders_put_in(const GPtrArray *credentials, const char *path, GBytes *content,
			 char *masked);
bool credentials_come_from(const GPtrArray *credentials, const char *path);
/* Whether @credential, or another with its placeholder, is for @host. */
bool credentials_let_go_to(const GPtrArray *credentials, const struct credential *credential,
			   const char *host);
/* One whose placeholder is in @argv, which has URLs, but none of its host; or NULL. */
const struct credential *placeholders_find_stray(const GPtrArray *credentials, char *const *argv);

/* token_files.c */

struct token {
	char *text;
	char *host; /* that the file gives it to, or NULL */
	int port;   /* 0 if the file does not say */
	bool is_in_url;
	int line;
};

/* The struct tokens in @text, which the array owns. */
GPtrArray *tokens_in(const char *text);
/* Whether the file gives @token to that host, or with @or_above to a domain that it lies in. */
bool token_is_for(const struct token *token, const char *host, int port, bool or_above);
