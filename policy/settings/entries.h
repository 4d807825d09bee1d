/* A settings file as a flat list of keys and values. */
#pragma once

#include "agenttrace/common/util.h"

enum {
	MOST_ENTRIES = 200000,
};

struct entry {
	char *key;
	char *value;
};

/*
 * Each gives the struct entry of @text, in the order that matters to its program. Or NULL, if that
 * program might read the text otherwise than we do.
 */
GPtrArray *git_config_entries(const char *text);
GPtrArray *json_entries(const char *text);
GPtrArray *toml_entries(const char *text);
/* The same by the name of a format, as packs spell it. */
GPtrArray *entries_parse(const char *format, GBytes *content);

GPtrArray *entries_new(void);
void entries_add(GPtrArray *entries, const char *key, const char *value);
/* The key of @name below @parent, which may be NULL. No name can pass for a path to another key. */
char *entries_key(const char *parent, const char *name);
/* Sorts by key, and keeps the order of those that share one. */
void entries_sort(GPtrArray *entries);
