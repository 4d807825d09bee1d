/*
 * A table for things whose end we never see, such as sockets. It has two generations: when the
 * recent one is full the older is forgotten, so memory stays flat. The caller does the locking.
 */
#pragma once

#include "agenttrace/common/util.h"

struct aging_table {
	GHashTable *generations[2]; /* the recent one first; their keys are strings */
	GDestroyNotify free_value;
};

struct aging_table aging_table_new(GDestroyNotify free_value);
void aging_table_clear(struct aging_table *table);
/* Takes over @value, which is not NULL. */
void aging_table_put(struct aging_table *table, const char *key, void *value);
/* The value, or NULL. An entry that is found counts as recent again. */
void *aging_table_get(struct aging_table *table, const char *key);
