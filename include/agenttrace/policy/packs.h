/* All the packs: the built-in ones, and the user's own. They last as long as the process. */
#pragma once

#include "agenttrace/schema/pack.h"
#include "agenttrace/schema/profile.h"

/*
 * Adds the user's packs. Call it once, before any thread starts. A bad one is an error, as a
 * skipped line may have been a guard.
 */
int packs_load_users(struct error *err);

/* A user's pack that has a built-in one's name adds to it, and both are listed. */
const GPtrArray *packs_all(void);
/* The lines of one kind, from all packs. */
const GPtrArray *packs_facts(enum fact_kind kind);
/* The same from just @packs, in their order, to g_ptr_array_unref(). */
GPtrArray *packs_facts_in(const GPtrArray *packs, enum fact_kind kind);
/* The first pack called @name, or NULL. */
const struct pack *packs_find(const char *name);
/* Fails, with a list of the packs, unless there is one called @name. */
int packs_check_name(const char *name, struct error *err);
/* Checks the paths, patterns and names in @pack's lines, which pack_parse() does not. */
int packs_check(const struct pack *pack, struct error *err);

/* Adds the packs called @name, and those that they use, to @packs, unless they are in it. */
void packs_gather(const char *name, GPtrArray *packs);

/* Whether a "names ROLE" line has a pattern that matches @name. */
bool packs_name_has_role(const char *name, const char *role);
/* The words of all "names ROLE" lines, to g_strfreev(). */
char **packs_names(const char *role);

/* The "commands" line for settings of @format, or NULL. */
const struct fact *packs_commands_in(const char *format);
/* The pattern for the drafts of @file, by the @suffix of its "saves" line. */
char *packs_draft_of(const char *file, const char *suffix);

/* Compiles a pack's regular expression, which works on bytes and lines. @ret_error may be NULL. */
GRegex *packs_regex(const char *pattern, GError **ret_error);
/* The same for a valid pattern of our own, which any thread compiles once into a static @cache. */
GRegex *packs_regex_once(GRegex **cache, const char *pattern);
/* Adds a copy of each match in @text to @matches. */
void packs_add_matches(const GRegex *regex, const char *text, GPtrArray *matches);
/* Whether one of the star patterns in @patterns matches @name. */
bool packs_any_matches(char *const *patterns, const char *name);
