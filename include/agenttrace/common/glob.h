/*
 * Path patterns. A star matches within one name, a name of two stars matches any number of names,
 * and a backslash makes the next byte literal. No match takes more than quadratic time.
 */
#pragma once

#include "agenttrace/common/util.h"

/* Any one character of a name. Only the shell's reading of a deny has it. */
#define GLOB_ONE_CHARACTER "\\?"

bool glob_match(const char *glob, const char *path);
/* Whether @glob could match something strictly below @directory. */
bool glob_reaches_below(const char *glob, const char *directory);
/* Whether @glob ends in two stars, and so takes in all that lies below what it matches. */
bool glob_is_tree(const char *glob);
bool glob_is_literal(const char *glob);

/* For what is no path: a star matches any text, and a question mark one character. */
bool wildcard_match(const char *pattern, const char *bytes);

/* The pattern that matches only @literal. */
char *glob_quote(const char *literal);
/*
 * The path that the leading names without a star spell. *@ret_rest is the remainder of @glob:
 * empty, or starting with a slash.
 */
char *glob_base(const char *glob, const char **ret_rest);
/* The reverse: @base taken literally, then the pattern @rest. */
char *glob_join(const char *base, const char *rest);

/* Calls @visit for each existing match of @glob. Does not follow symlinks past the base. */
void glob_expand(const char *glob, void (*visit)(const char *path, void *data), void *data);
/* The same, but it looks into a directory only if @enter says so. That may be NULL. */
void glob_walk(const char *glob, void (*visit)(const char *path, void *data),
	       bool (*enter)(const char *directory, void *data), void *data);
bool glob_exists(const char *glob);

/* Many patterns, looked up at a cost that follows the path's depth and not their number. */
struct glob_index;

struct glob_index *glob_index_new(void);
void glob_index_free(struct glob_index *index);
/* Borrows @glob and @value. */
void glob_index_add(struct glob_index *index, const char *glob, const void *value);
/* Calls @visit with the value of each pattern that matches @path, the most general first. */
void glob_index_match(const struct glob_index *index, const char *path,
		      void (*visit)(const void *value, void *data), void *data);
bool glob_index_has_match(const struct glob_index *index, const char *path);
