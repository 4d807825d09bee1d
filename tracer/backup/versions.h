/* Looking at a file before or after an edit, and keeping its content if that is worth the room. */
#pragma once

#include "agenttrace/schema/event.h"
#include "agenttrace/schema/kept.h"

enum worth {
	WORTH_SOURCE,
	WORTH_GIT_INDEX,
	WORTH_GIT_OBJECT, /* or a lock file there */
	WORTH_IGNORED,	  /* by its own name, as .env is */
	WORTH_IN_IGNORED_DIRECTORY,
};

struct subject {
	int dir;
	const char *name;
	enum worth worth;
	int64_t program; /* that edits it */
};

/* What an edit does to the content that it finds. */
enum fate {
	FATE_SURVIVES, /* in the project, so it needs no copy */
	FATE_REPLACED,
	FATE_REMOVED,
};

/* Where a file's content has come from. */
struct origin {
	bool is_sessions; /* so an undo of the whole session has no need of it */
	bool is_bulk;	  /* one of many new files, or of many versions */
	int64_t program;
	int64_t copied; /* the bytes of its versions that this program has had us keep */
};

/* How an edit made its result. */
struct making {
	struct origin origin; /* of the content that it started from, or that it moved there */
	bool existed;
	bool wrote;
	bool only_attributes;
};

/* Copies go into @files. Beyond @room bytes, only small sources are kept. Any thread may ask. */
struct versions *versions_new(int project, const char *files, int64_t room);
void versions_finish(struct versions *versions);

/* @path is from the project. */
enum worth versions_worth(struct versions *versions, const char *path);
struct origin versions_origin(struct versions *versions, const struct file_state *state);

/* These set the state of @row, to file_state_clear(), and what is kept of it. Its hash is @hash. */
void versions_take_before(struct versions *versions, const struct subject *subject, enum fate fate,
			  struct change_row *row, struct content_hash *hash);
void versions_take_after(struct versions *versions, const struct subject *subject,
			 const struct making *making, struct change_row *row,
			 struct content_hash *hash);
