/* A ref is its own file or else a line of packed-refs, and `git gc` turns the one into the other.
 */
#pragma once

#include "forensics/changes/git_paths.h"

/* For a ref whose file has been packed since the session: what that would hold. Else NULL. */
struct version *git_packed_ref(struct changes *changes, const struct change *change);
/* For a ref that had no file before the session: what that would have held, if its log says. */
struct version *git_earlier_ref(struct changes *changes, const struct change *change);
/* Whether it is a ref, or packed-refs, that the session packed and did not change. */
bool git_was_only_packed(struct changes *changes, const struct change *change);

/* Why the planned undo of @change would leave git in a state that nobody wants, or NULL. */
const char *git_objection(struct changes *changes, const struct change *change);
