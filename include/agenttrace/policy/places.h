/*
 * What the variables in packs stand for at one launch. Each has any number of values, which are
 * looked up when they are first needed. No symlink in them is resolved: whether one may be followed
 * is for the policy to say.
 */
#pragma once

#include "agenttrace/common/dirs.h"

struct places;

/* Borrows @dirs. Without the path of a @profile there is no $CACHE and no $TMP. */
struct places *places_new(const struct dirs *dirs, const char *profile);
void places_free(struct places *places);
typedef struct places Places;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Places, places_free)

enum reach {
	WHERE_IT_IS,
	WHEREVER_IT_MAY_BE, /* for guards: also where it would be, had no variable moved it */
};

/* The absolute patterns that @pattern stands for, as strings that the array owns. */
GPtrArray *places_expand(struct places *places, const char *pattern, enum reach reach);
/* The first path that @pattern, which has no stars, stands for; or NULL. To g_free(). */
char *places_path(struct places *places, const char *pattern);
/* @text with each $NAME in it replaced: by its first value. NULL if one has none. */
char *places_substitute(struct places *places, const char *text);

/* Gives the variable @name just the value @path. */
void places_define(struct places *places, const char *name, const char *path);
/* Whether a variable called @name is built in, or some pack defines it. */
bool places_knows(const char *name);

/* Whether the variable that @pattern starts with can depend on the project's own files. */
bool places_is_of_project(const char *pattern);

/* The directory of all private caches, and the pattern for all private temporary directories. */
char *places_cache_root(void);
char *places_tmp_pattern(void);

/* Each match of @regex in the small text files that @patterns stand for. The array owns them. */
GPtrArray *places_search(struct places *places, const char *regex, char *const *patterns);
