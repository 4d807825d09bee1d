/* What a session did to its project: showing it, and taking it back. */
#pragma once

#include <stdio.h>

#include "agenttrace/schema/record.h"

struct changes;

/* @paths, as the user typed them, narrow it to those files and directories. */
int changes_read(struct record *record, char *const *paths, struct changes **ret,
		 struct error *err);
void changes_free(struct changes *changes);
typedef struct changes Changes;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Changes, changes_free)

struct diff_style {
	bool stat;
	bool colour;
	bool for_terminal; /* control bytes are escaped, and binary files only named */
};

/* A line for each file that it could not show goes into @notes. */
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
