/* What a folder is, going by the table of known places, the session and the disk. */
#pragma once

#include "learner/widen.h"

/* The first row of known_places that matches @path, or NULL. */
const struct known_place *folder_known_as(const struct widener *w, const char *path);
/* Whether @folder holds the things of many, so that no rule may take it in as a whole. */
bool folder_is_shared(const struct widener *w, const char *folder);
bool folder_is_named_for_a_program(const struct widener *w, const char *folder);

typedef bool folder_test(struct widener *w, const char *folder);

/* The outermost folder at or above @path that passes @test, to g_free(); or NULL. */
char *folder_outermost(struct widener *w, const char *path, folder_test *test);

bool folder_is_known_software(struct widener *w, const char *folder);
/* A package tree, or a prefix laid out like /usr: a virtual environment, a toolchain. */
bool folder_is_other_software(struct widener *w, const char *folder);
bool folder_is_state(struct widener *w, const char *folder);
bool folder_was_created(struct widener *w, const char *folder);
bool folder_was_read_whole(struct widener *w, const char *folder);
