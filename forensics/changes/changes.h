/* A session's changes, path by path. */
#pragma once

#include "agenttrace/forensics/changes.h"

struct version {
	struct file_state state;
	bool stored;
	char *why_not;
};

struct change {
	int64_t id;
	char *path; /* from the project */
	struct version before;
	struct version after; /* for a session that never closed, how it is now */
	bool selected;
	bool is_secret;

	/* Set by the plan for undo. */
	bool to_undo;
	struct change *moved_to; /* where the file itself is now, if no copy of it was kept */
	bool holds_original;	 /* this is such a place */
};

struct changes {
	const struct session_info *session;
	int project;
	char *files_path;
	int files;
	GPtrArray *list; /* by path, so that a directory comes before its content */
	GHashTable *by_path;
	char *lost_track; /* why later changes are missing, or NULL */
};

struct file_state change_now(const struct changes *changes, const struct change *change);
/* These return a descriptor, or -errno. */
int change_open_now(const struct changes *changes, const struct change *change);
int change_open_kept(const struct changes *changes, const struct change *change, bool after);

/* Whether the path is now as it was before, or after, the session. */
bool change_is_now(const struct changes *changes, const struct change *change, bool after);
/* Whether the session left it as it found it. */
bool change_is_void(const struct changes *changes, const struct change *change);
/* Whether it is a path in a .git that matches @glob, which starts with a slash. */
bool change_is_in_git_at(const struct change *change, const char *glob);
