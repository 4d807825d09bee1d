/* A profile, for another launcher. */
#pragma once

#include "agenttrace/policy/decide.h"

/* The names of the formats, separated by commas. */
char *export_format_names(void);

struct export_request {
	const char *format;
	const struct profile *profile;
	const struct dirs *dirs;
	const char *file; /* where the export is kept, or NULL; the user hears if that is unsafe */
};

/*
 * Appends the export to @out, and to @warnings the lines that tell the user what the format cannot
 * hold. -ENOENT means that there is no such format, and -EINVAL that it cannot carry one of the
 * paths. @out may hold NUL bytes, and is of no use after a failure.
 */
int export_profile(const struct export_request *request, GString *out, GPtrArray *warnings,
		   struct error *err);

/*
 * Runs @command under the format's launcher, as an exported script does. Returns its exit status,
 * or -errno if the launcher was not started.
 */
int export_launch(const struct export_request *request, char **command, struct error *err);
