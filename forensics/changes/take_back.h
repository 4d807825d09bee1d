/* What a path is to become, if the session's edits are taken back and all others stay. */
#pragma once

#include "forensics/changes/change.h"

/* Starts from @current. *@ret is NULL if the two kinds of edits cannot be parted. */
int take_back(struct changes *changes, const struct change *change, struct version *current,
	      struct version **ret, struct error *err);
