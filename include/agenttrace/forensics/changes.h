/* What a session did to its project: showing it, and taking it back. */
#pragma once

#include <stdio.h>

#include "agenttrace/forensics/steps.h"

struct changes;

int changes_read(struct record *record, const struct steps *steps, struct changes **ret,
		 struct error *err);
/*
 * The same, reading the steps too. *@ret_step is the one whose @number the user typed, or NULL if
 * @number is. It is freed with *@ret.
 */
int changes_read_with_step(struct record *record, const char *number, struct changes **ret,
			   const struct step **ret_step, struct error *err);
void changes_free(struct changes *changes);
typedef struct changes Changes;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Changes, changes_free)

/* The lowest step that an undo has gone back to, or 0. */
int changes_undone_from(const struct changes *changes);
bool changes_has_step(const struct changes *whole, int step);
/* These return a part, which must be freed before @whole. */
struct changes *changes_of_step(struct changes *whole, int step);
/* All since @first began, which may be NULL, but for what earlier steps went on doing. */
struct changes *changes_to_undo(struct changes *whole, const struct step *first);
/* Narrows them to @paths, as the user typed them, if there are any. */
int changes_select(struct changes *changes, char *const *paths, struct error *err);

enum file_fate {
	FILE_CHANGED,
	FILE_CREATED,
	FILE_DELETED,
	FILE_RENAMED,
};

struct file_diff {
	const char *path;     /* from the project */
	const char *old_path; /* if it was renamed */
	enum file_fate fate;
	const char *hidden; /* why the patch lacks it, or a part of it; else NULL */
	bool is_binary;
	int added;
	int removed;
	GString *patch; /* in git's format */
};

struct comparison {
	void (*visit)(const struct file_diff *file, void *data);
	void *data;
	bool with_binary; /* else such files are only named in the patch */
	bool is_masked;	  /* the hunks hide secrets, or are left out; the patch no longer applies */
	int64_t *budget;  /* the bytes that may yet be read; NULL for no limit */
	bool is_over;	  /* a visit may set it, to get no more */

	/* These may be NULL. They get lines for the user, and the names of what git ignores. */
	GPtrArray *notes;
	GPtrArray *ignored;
	int in_git; /* counts the files in .git, which are not visited */
};

int changes_compare(struct changes *changes, struct comparison *comparison, struct error *err);

/* Visits each file whose content git never had, and which the session deleted or overwrote. */
int changes_find_lost_work(struct changes *whole, struct record *record,
			   void (*visit)(const char *path, const char *how, int step, void *data),
			   void *data, struct error *err);

struct diff_style {
	bool stat;
	bool colour;
	bool for_terminal; /* control bytes are escaped, and binary files only named */
};

/* @notes gets lines for the user on all that the patch leaves out. */
int changes_diff(struct changes *changes, struct diff_style style, FILE *out, GPtrArray *notes,
		 struct error *err);

/* Each list holds lines of text. */
struct undo_plan {
	GPtrArray *steps;
	GPtrArray *conflicts; /* what others have changed too, so that it cannot be undone */
	GPtrArray *not_kept;
};

#define AUTO_UNDO_PLAN __attribute__((cleanup(undo_plan_clear)))
void undo_plan_clear(struct undo_plan *plan);

/* With @force, what conflicts becomes as it was before the session. It replaces any plan in @ret.
 */
int changes_plan_undo(struct changes *changes, bool force, struct undo_plan *ret,
		      struct error *err);
/* Carries out the plan. *@ret_kept is the directory that has what it replaced, or NULL. */
int changes_undo(struct changes *changes, char **ret_kept, struct error *err);
