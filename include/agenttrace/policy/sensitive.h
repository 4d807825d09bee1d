/* The one table of paths that deserve care. Learning, findings and kept copies all consult it. */
#pragma once

#include "agenttrace/common/dirs.h"

enum sensitivity {
	SENSITIVE_SECRET,	  /* credentials */
	SENSITIVE_PROJECT_SECRET, /* likely credentials, but reading them is part of the work */
	SENSITIVE_RUNS_LATER,	  /* whoever writes it runs code later, outside any cage */
	SENSITIVE_WAY_OUT,	  /* a socket whose server acts with the user's full rights */
	SENSITIVE_OURS,		  /* records and profiles */
};

struct sensitive {
	enum sensitivity kind;
	const char *glob;
	const char *what;  /* "ssh keys" */
	const char *users; /* programs whose business it is, separated by spaces, or NULL */
};

/* The table bound to @dirs, and to wherever links in the home directory lead. */
struct sensitive_set;

struct sensitive_set *sensitive_set_new(const struct dirs *dirs);
void sensitive_set_free(struct sensitive_set *set); /* Accepts NULL. */

/* The most specific row of @kind that covers @path, or NULL. */
const struct sensitive *sensitive_find(const struct sensitive_set *set, enum sensitivity kind,
				       const char *path);
/* Whether @path is a secret of either kind. */
bool sensitive_holds_secrets(const struct sensitive_set *set, const char *path);

/* Calls @visit for each row that could match at or below @directory, with its expanded pattern. */
void sensitive_each_within(const struct sensitive_set *set, const char *directory,
			   void (*visit)(const struct sensitive *row, const char *glob, void *data),
			   void *data);

/* Whether @program, a base name, is one of the row's users. */
bool sensitive_is_used_by(const struct sensitive *row, const char *program);
