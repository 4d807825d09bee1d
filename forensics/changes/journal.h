/* A session's edits, in their order. */
#pragma once

#include "agenttrace/forensics/steps.h"
#include "forensics/changes/versions.h"

struct edit {
	int64_t id;    /* 0 for one that is worked out */
	int64_t began; /* the number of its first row */
	char *path;    /* from the project */
	struct version *before;
	struct version *after;
	unsigned flags;
	int step; /* 0 if none explains it */
	int64_t time;
	int64_t program;
	struct edit *source;	/* of a rename to here, or NULL */
	struct edit *came_from; /* the same, for one that is worked out */
};

struct journal {
	GPtrArray *edits;
	GPtrArray *losses;    /* lines of text: what the edits cannot tell */
	GHashTable *listings; /* a moved directory's path -> its names and versions; or NULL */
};

/* Sets @ret up even if it fails. */
int journal_read(struct record *record, const struct steps *steps, struct shelf *shelf,
		 struct journal *ret, struct error *err);
void journal_clear(struct journal *journal);

/* Takes over @path. */
struct edit *edit_new(char *path, struct version *before, struct version *after);
/* A record may be crafted, and an absolute path or ".." in it would lead undo out of the project.
 */
bool is_plain_relative(const char *path);
