/* Telling what a program is for from its name and arguments. */
#pragma once

#include "tracer/transport/facts.h"

/* The roles in the packs' "names" lines that purpose_of() goes by. */
#define PURPOSE_ROLES                                                                              \
	"downloader", "interpreter", "git-command", "checks-out", "renews-hooks", "sandboxer"

/*
 * Fills in all but name_is_genuine. Release the script with g_free(). @roles has "ROLE=PATTERN" for
 * each name with one of those roles, and may be NULL.
 */
struct purpose purpose_of(char *const *roles, const char *name, char *const *argv);
