/* Offering a credential rule where the session lacked a secret. */
#pragma once

#include "learner/draft.h"

/* What a session did that bears on this. */
struct token_needs {
	GHashTable *files; /* the paths that it got masked, or was refused */
	GHashTable *hosts; /* that it reached or tried to -> the port, or 0 if it got no further
			      than a lookup */
};

struct token_needs token_needs_new(void);
void token_needs_add(const struct event *event, void *needs);
void token_needs_clear(struct token_needs *needs);

/* Proposes one for each host whose token is in such a file, and drops the proposal to read that. */
void draft_add_file_credentials(struct draft *draft, const struct token_needs *needs);
/* Returns false if no pack knows which hosts the variable @name is for. */
bool draft_add_variable_credentials(struct draft *draft, const char *name);
