/* What a directory is, going by the packs, the session and the disk. */
#pragma once

#include "learner/widener.h"

/* What a pack says that @path is, or NULL. */
const struct path_class *directory_known_as(const struct widener *w, const char *path);
bool directory_is_a(const struct widener *w, const char *path, enum nature nature);
/* Whether many programs keep files in @directory, so that no rule may take it in as a whole. */
bool directory_is_shared(const struct widener *w, const char *directory);
bool directory_is_named_for_a_program(const struct widener *w, const char *directory);

typedef bool directory_test(struct widener *w, const char *directory);

/* The outermost directory at or above @path that passes @test, to g_free(); or NULL. */
char *directory_outermost(struct widener *w, const char *path, directory_test *test);

bool directory_is_known_software(struct widener *w, const char *directory);
/* A package tree, or a prefix laid out like /usr: a virtual environment, a toolchain. */
bool directory_is_other_software(struct widener *w, const char *directory);
bool directory_is_state(struct widener *w, const char *directory);
bool directory_was_created(struct widener *w, const char *directory);
bool directory_was_read_whole(struct widener *w, const char *directory);

/* Visits the first files in @directory that a rule on it would open, until @visit returns false. */
void directory_each_unguarded(const struct widener *w, char *directory, enum rule_kind kind,
			      bool (*visit)(const char *path, const struct stat *st, void *data),
			      void *data);
