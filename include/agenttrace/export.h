/* A profile, rewritten for another launcher. */
#pragma once

#include "agenttrace/policy.h"

/* The names of the formats, separated by commas. */
char *export_format_names(void);

/*
 * Appends the export to @out, and to @losses a line for each rule that the format cannot hold as
 * it stands. -ENOENT means that there is no such format.
 */
int export_profile(const char *format, const struct policy *policy, GString *out, GPtrArray *losses,
		   struct error *err);
