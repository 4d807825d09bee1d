/* Searching small settings files for what they name: a registry, or other files. */
#pragma once

#include "agenttrace/common/util.h"

struct search {
	const char *pattern;
	bool finds_paths;
	GRegex *regex; /* compiled for the first file */
	GPtrArray *matches;
	GHashTable *seen;
	size_t largest_file;
};

/*
 * With @finds_paths, each match is read as a settings file spells a path, and gives patterns that
 * start with /, ~ or a variable. One that cannot be told without running the file gives none.
 */
struct search search_new(const char *pattern, bool finds_paths);
void search_clear(struct search *search);
#define AUTO_SEARCH __attribute__((cleanup(search_clear)))

/* Adds the matches in the files that @glob matches, unless they have been searched already. */
void search_in(struct search *search, const char *glob);
