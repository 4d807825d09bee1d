/*
 * The paths that deserve care, as the packs name them. The guards, learning, findings and kept
 * copies all go by these.
 */
#pragma once

#include "agenttrace/common/dirs.h"

enum sensitivity {
	SENSITIVE_SECRET,	  /* credentials */
	SENSITIVE_PROJECT_SECRET, /* likely credentials, but reading them is part of the work */
	SENSITIVE_RUNS_LATER,	  /* whoever writes it runs code later, outside any sandbox */
	SENSITIVE_CACHE,	  /* the same, but its tool writes it all the time */
	SENSITIVE_WAY_OUT,	  /* a socket whose server acts with the user's full rights */
	SENSITIVE_SWAPPED,	  /* it names a cache, and a session must see its own there */
	SENSITIVE_SAVED,	  /* settings that may be saved if a review of their keys passes */
	SENSITIVE_CHECKED,	  /* it runs later, and is checked at the session's end */
	SENSITIVE_UNCHECKED,	  /* a tree of other people's packages, where nothing is checked */
	SENSITIVE_IN_PACKAGES,	  /* checked, though it lies in such a tree */
	SENSITIVE_SERVICE,	  /* a socket that is known to be no way out */
	SENSITIVE_DIVIDED,	  /* an agent's state, where each match belongs to one project */
	SENSITIVE_LOG,		  /* an agent's log, where each line belongs to one project */
	SENSITIVE_TRANSCRIPT,	  /* an agent's transcript */
	SENSITIVE_OURS,		  /* records and profiles */
};

/*
 * @what is the word after the path in the pack's line, and @users are the rest. So in three kinds
 * they mean something else:
 *
 *   kind         what             users
 *   SAVED        KEYS             FORMAT, SUFFIX
 *   CHECKED      as usual         KEYS, FORMAT; or none
 *   TRANSCRIPT   lines or sqlite  none
 */
struct sensitive {
	enum sensitivity kind;
	const char *glob;   /* absolute, with no symlink resolved */
	const char *what;   /* "ssh keys" */
	char *const *users; /* patterns for the programs whose business it is, or NULL */
	const char *pack;   /* NULL if it is our own */
	bool is_in_project;
};

/* The packs' lines bound to @dirs and the environment, and to wherever symlinks lead. */
struct sensitive_set;

struct sensitive_set *sensitive_set_new(const struct dirs *dirs);
void sensitive_set_free(struct sensitive_set *set); /* Accepts NULL. */

/* The most specific row of @kind that covers @path, or NULL. */
const struct sensitive *sensitive_find(const struct sensitive_set *set, enum sensitivity kind,
				       const char *path);
/* Whether @path is a secret of either kind. */
bool sensitive_holds_secrets(const struct sensitive_set *set, const char *path);
/* Whether @path is a draft of settings, or is such settings and no project's. */
bool sensitive_is_draft(const struct sensitive_set *set, const char *path);
/* What @path is, if it has the name of a project's secret, in whichever project; else NULL. */
const char *sensitive_as_project_secret(const char *path);

/* Calls @visit for each row that could match at or below @directory, with a pattern for it. */
void sensitive_each_within(const struct sensitive_set *set, const char *directory,
			   void (*visit)(const struct sensitive *row, const char *glob, void *data),
			   void *data);

/* Whether @program, a base name, is one of the row's users. */
bool sensitive_is_used_by(const struct sensitive *row, const char *program);
