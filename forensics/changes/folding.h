/* Which of a session's changes `diff` only counts, because git ignores them. */
#pragma once

#include "forensics/changes/change.h"

/* @changes are those of the whole session, as no step may hide what a later one does. */
struct folding *folding_new(struct changes *changes);
void folding_free(struct folding *folding);

bool folding_ignores(struct folding *folding, const struct change *change);
/* Forgets what it has counted. */
void folding_restart(struct folding *folding);
/* Counts @change, if it is one of those. @moved_from may be NULL. */
bool folding_takes(struct folding *folding, const struct change *change,
		   const struct change *moved_from);
/* A line on all that it has counted, to g_free(); or NULL. */
char *folding_describe(const struct folding *folding);
/* Adds a copy of each name that it has counted. A directory's ends with a slash. */
void folding_list(const struct folding *folding, GPtrArray *names);
