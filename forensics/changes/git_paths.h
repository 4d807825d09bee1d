/* Telling the files in a .git by their paths. */
#pragma once

#include "forensics/changes/change.h"

/* Whether it is a .git, or lies in one. */
bool git_holds(const struct change *change);
/* Whether it is a path in a .git that matches @glob, which starts with a slash. */
bool git_path_matches(const struct change *change, const char *glob);

/* Where "refs/" starts in the path of a ref, or NULL. */
const char *git_ref_name(const struct change *change);
