/* Which of a session's changes `diff` only counts, because git ignores them. */
#pragma once

#include "forensics/changes/change.h"

struct folding *folding_new(struct changes *changes);
void folding_free(struct folding *folding);
typedef struct folding Folding;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folding, folding_free)

/* Counts @change, if it is one of those. @moved_from may be NULL. */
bool folding_takes(struct folding *folding, const struct change *change,
		   const struct change *moved_from);
/* A line on all that it has counted, to g_free(); or NULL. */
char *folding_describe(const struct folding *folding);
