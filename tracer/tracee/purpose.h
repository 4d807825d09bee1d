/* Telling what a program is for from its name and arguments. */
#pragma once

#include "tracer/transport/facts.h"

/* Fills in all but name_is_genuine. Release the script with g_free(). */
struct purpose purpose_of(const char *name, char *const *argv);
