/*
 * Some files hold both harmless settings and commands to run: git's config, an agent's settings.
 * This compares two versions of one, by the keys that the packs list. A list of bad keys could not
 * be complete, so any change that is not listed is objected to.
 */
#pragma once

#include "agenttrace/schema/review.h"

struct settings_file {
	const char *keys; /* the names of its "keys" lines, with commas between */
	const char *format;
	char *const *projects; /* the directories that $PROJECT stands for in a key; may be NULL */
};

/* Empty content stands for no file too. */
struct review settings_review(const struct settings_file *file, GBytes *before, GBytes *after);

/* Whether each path in that index of git's stays in its work tree, and out of any .git. */
bool git_index_is_harmless(GBytes *content, size_t hash_bytes);
/* Whether they have the same files staged. `git status` rewrites all else. */
bool git_indexes_agree(GBytes *a, GBytes *b);
/* Adds the paths that it tracks to @paths, a set that owns its strings. */
void git_index_add_paths(GBytes *content, GHashTable *paths);
