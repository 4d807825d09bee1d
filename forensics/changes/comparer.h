/* Asking agenttrace-compare, which starts at the first question. */
#pragma once

#include "agenttrace/common/error.h"

struct comparer *comparer_new(void);
void comparer_free(struct comparer *comparer);

/* The hunks of a patch. */
int comparer_hunks(struct comparer *comparer, GBytes *before, GBytes *after, GBytes **ret,
		   struct error *err);
/* @base with the changes of both others. *@ret is NULL if those conflict. */
int comparer_merge(struct comparer *comparer, GBytes *base, GBytes *one, GBytes *other,
		   GBytes **ret, struct error *err);
