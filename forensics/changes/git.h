/* What the files in a .git mean, so far as an undo must know. */
#pragma once

#include "forensics/changes/git_paths.h"

/* Whether it is an object that must stay. A branch or another work tree may have come to need any.
 */
bool git_needs_object(const struct changes *changes, const struct change *change);
/* Whether git only notes things there in passing, so that it is left alone if it has changed since.
 */
bool git_notes_in_passing(const struct change *change);
/* Whether it lies in a .git that the planned undo would remove. */
bool git_folder_goes(const struct changes *changes, const struct change *change);
/* Whether it lies in a .git that the session made, and that the planned undo leaves. */
bool git_folder_stays(const struct changes *changes, const struct change *change);

/* Adds a loss if the session changed refs in a git folder outside the project. */
int git_note_outer_folder(struct record *record, struct changes *changes, struct error *err);
