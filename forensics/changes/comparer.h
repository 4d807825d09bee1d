/* Asking agenttrace-compare, which starts at the first question. */
#pragma once

#include "agenttrace/common/error.h"

/* It can read the git folder @objects, if that is not NULL, and else no file. */
struct comparer *comparer_new(const char *objects);
void comparer_free(struct comparer *comparer);

/* The hunks of a patch. */
int comparer_hunks(struct comparer *comparer, GBytes *before, GBytes *after, GBytes **ret,
		   struct error *err);
/* @base with the changes of both others. *@ret is NULL if those conflict. */
int comparer_merge(struct comparer *comparer, GBytes *base, GBytes *one, GBytes *other,
		   GBytes **ret, struct error *err);
/* Returns 1 if @content is one of those objects, and 0 if not. */
int comparer_git_has(struct comparer *comparer, GBytes *content, struct error *err);
