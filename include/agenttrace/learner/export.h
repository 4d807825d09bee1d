/* A profile, rewritten for another launcher. */
#pragma once

#include "agenttrace/policy/decide.h"

/* The names of the formats, separated by commas. */
char *export_format_names(void);

/*
 * Appends the export to @out, and to @warnings a line for each rule that the format cannot hold as
 * it stands. -ENOENT means that there is no such format, and -EINVAL that it cannot carry one of
 * the paths. @out may hold NUL bytes, and is of no use after a failure.
 */
int export_profile(const char *format, const struct policy *policy, GString *out,
		   GPtrArray *warnings, struct error *err);
