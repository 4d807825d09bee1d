/* A session's changes, path by path. */
#pragma once

#include "forensics/changes/journal.h"

/* Edits of one path with nobody else's between them. */
struct run {
	struct version *before;
	struct version *after;
	bool is_mixed;		 /* someone else wrote at the same time */
	bool is_unfinished;	 /* the next edit goes on from it, whatever that finds */
	const struct edit *edit; /* the first */
};

static inline struct run run_of(const struct edit *edit)
{
	return (struct run){ edit->before, edit->after, edit->flags & CHANGE_MIXED,
			     edit->flags & CHANGE_UNFINISHED, edit };
}

struct change {
	const char *path; /* from the project */
	GArray *runs;
	GArray *single_runs;	/* one for each edit; NULL in a part, or if there is only one */
	struct version *before; /* its first version */
	struct version *after;	/* its last */
	struct version *last_directory; /* its last version that is one, or NULL */
	GSList *sources;		/* the changes from which something was moved here */
	bool was_moved_here;		/* by its last edit */
	bool selected;
	size_t named; /* the length of the longest operand that it is at or below */
	bool is_secret;
	enum {
		PACKS_UNKNOWN,
		PACKS_ONLY,
		PACKS_NEWS
	} packing; /* what the session did to packed-refs */

	/* Set by the plan for undo. */
	struct version *now;
	struct version *target;
	bool to_undo;
	bool is_as_left;	 /* it is still as the session left it */
	bool is_taken;		 /* its file is moved back to another name */
	bool is_shared;		 /* others have changed it too */
	struct change *moved_to; /* where the file itself is now, if no copy of it was kept */
};

#define FOR_EACH_RUN(item, change)                                                                 \
	for (struct run *item = (struct run *)(change)->runs->data;                                \
	     item < (struct run *)(change)->runs->data + (change)->runs->len; item++)

struct changes {
	const struct session_info *session;
	struct steps *own_steps; /* NULL unless changes_read_with_step() read them */
	char *files_path;
	struct shelf shelf;
	struct journal journal;

	/* A part, the changes of some steps, has these four of its own, and borrows the rest. */
	struct changes *whole; /* NULL unless it is a part */
	GPtrArray *list;       /* by path, so that a directory comes before its content */
	GHashTable *by_path;
	int first_step; /* that it is narrowed to, or 0 */

	GHashTable *secrets; /* the hashes of what secret files held */
	bool has_operands;
	int undone_from;	 /* the lowest step that an undo has gone back to, or 0 */
	bool has_attributes;	 /* a record of format 1 has no extended ones */
	GHashTable *packed_refs; /* the refs in each version of that file that has been read */
	GHashTable *beside_refs; /* other files of git's as they are now, by their interned paths */
	struct comparer *comparer;
	struct folding *folding;
	GHashTable *by_step; /* a step -> the changes that it has a share in, as a GPtrArray */
};

struct change *change_at(const struct changes *changes, const char *path);
struct change *change_parent(const struct changes *changes, const struct change *change);
void change_free(void *change);
